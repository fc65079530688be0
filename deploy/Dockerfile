# The image of the KubeRay example. From the repository's root: docker build -f deploy/Dockerfile -t fluxml .
# PyPI's torch for Linux brings CUDA's libraries, so the node needs only the driver.
FROM python:3.11-slim

# LightGBM needs OpenMP, and KubeRay's probes call wget.
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 wget && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml constraints.txt python_env.yaml README.md LICENSE /src/
COPY fluxml /src/fluxml
COPY projects /src/projects
COPY search_spaces /src/search_spaces
RUN pip install --no-cache-dir -c /src/constraints.txt "/src[postgres]" && rm -rf /src

RUN useradd --create-home --uid 1000 ray
USER 1000
WORKDIR /home/ray
RUN echo '{}' > ray_bootstrap_config.yaml
ENV HOME=/home/ray MLFLOW_DISABLE_TELEMETRY=true RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/
