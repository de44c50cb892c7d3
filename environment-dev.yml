# What only tests, checks and benchmarks need. `./run` adds it to environment.yml when one of them runs.
name: pdpe-r
channels:
  - conda-forge
dependencies:
  - pytest
  - pytest-xdist
  - hypothesis
  - psutil
  - ruff
  - mypy
  - hatchling
  - python-build
  - r-lintr
  - r-testthat
  - r-roxygen2
  - r-remotes

  # Models and tools that users bring.
  - libxgboost >=3 cpu*
  - py-xgboost
  - lightgbm
  - lifelines
  - polars 1.*
  - r-broom
  - r-e1071
  - r-gbm
  - r-glmnet
  - r-haven
  - r-knitr
  - r-lme4
  - r-mgcv
  - r-modelsummary
  - r-nnet
  - r-parsnip
  - r-randomforest
  - r-ranger
  - r-recipes
  - r-rmarkdown
  - r-rms
  - r-survival
  - r-workflows
  - r-xgboost

  # Peers.
  - r-lmtp
  - r-mice
  - r-riskregression
  - r-superlearner
  - r-survey
  - pip:
      - catboost>=1.2,<2
      - doubleml>=0.11,<0.12
      - import-linter>=2.6,<3
      - scikit-survival>=0.28,<0.29
