# Python and R share one environment, because rpy2 must load the libraries that numpy loads.
name: pdpe-r
channels:
  - conda-forge
dependencies:
  - python 3.12.*
  - pip
  # PyTorch would otherwise switch R and numpy to MKL.
  - libblas * *openblas

  - r-base 4.5.*
  - r-neuralnet 1.44.*
  - r-iml 0.11.*
  - r-mass
  - r-caret
  - r-proc
  - r-ggplot2
  - r-reticulate
  - r-generics
  - r-insight
  - r-marginaleffects
  - rpy2 3.6.*

  - numpy >=2,<3
  - pandas 3.*
  - scipy
  - numba
  - scikit-learn >=1.6,<2
  - statsmodels
  - joblib
  - threadpoolctl
  - filelock
  - click
  - rich
  - jinja2
  - matplotlib-base
  - openpyxl
  - xlrd
  - pyarrow
  - rdata
  - python-docx
  - shap
  - lime
  - pytorch-cpu
  - distributed
  - pip:
      - pyreadstat>=1.3,<2
      - chardet>=7,<8
      - clevercsv>=0.8,<1
