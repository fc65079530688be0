# The environment that `mlflow run` builds. It holds fluxml's dependencies but not fluxml, which runs
# from the project's own files: MLflow caches environments, and an installed copy would go stale.
# No Python version is named, so MLflow takes the one that it runs on.
build_dependencies: [pip]
dependencies:
  - alembic==1.20.1
  - charset-normalizer==3.5.3
  - deap==1.4.4
  - distlib==0.4.5
  - fastapi==0.170.4
  - filelock==4.7.0
  - httpx==0.29.0
  - jinja2==3.1.6
  - joblib==1.6.0
  - lightgbm==4.7.0
  - loky==3.7.0
  - matplotlib==3.11.2
  - mlflow==3.19.0
  - numpy==2.4.6
  - optuna==5.1.0
  - pandas==3.1.2
  - psutil==7.2.2
  - pyarrow==26.0.1
  - pydantic==2.14.4
  - python-calamine==0.12.0
  - pyyaml==6.0.5
  - ray[default]==2.61.0
  - rich==15.0.0
  - safetensors==0.8.0
  - scikit-learn==1.9.1
  - scipy==1.17.1
  - sqlalchemy==2.1.10
  - threadpoolctl==3.8.0
  - torch==2.13.0
  - typer==0.31.1
  - uvicorn==0.58.0
