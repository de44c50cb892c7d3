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
  - charset-normalizer
  - openpyxl
  - xlrd
  - pyarrow
  - rdata
  - python-docx
  - shap
  - lime
  - pytorch-cpu
  - distributed

  # Tests, benchmarks and checks.
  - py-xgboost-cpu
  - lightgbm
  - polars 1.*
  - r-ranger
  - r-survival
  - r-haven
  - r-marginaleffects
  - r-lintr
  - r-testthat
  - pytest
  - pytest-xdist
  - hypothesis
  - psutil
  - ruff
  - mypy
  - hatchling
  - python-build
  - pip:
      - pyreadstat>=1.3,<2
      - clevercsv>=0.8,<1
      - import-linter>=2,<3
