name: skipnb
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pytorch-cpu>=2.11
  - numpy
  - scipy
  - pip
  - pip:
      - -e .[dask,hub,site,test]
