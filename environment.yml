name: hooklab
channels:
  - conda-forge
dependencies:
  - python=3.13
  - postgresql=18
  - pip
  - uv
  # Airflow comes from PyPI: conda-forge lags behind it and lacks the providers.
  - pip:
      - --constraint requirements.lock
      - apache-airflow
      - jupyterlab
      - nbval
      - pandas
      - --editable .[test]
