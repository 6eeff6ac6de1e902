# From the repository's root: docker build --file ops/deploy/Dockerfile --tag sononode .
# On Linux pip takes torch's CUDA build, so the one image serves machines with and without a GPU.
FROM python:3.11-slim

COPY . /source
RUN pip install --no-cache-dir --constraint /source/requirements.lock /source \
    && rm -r /source \
    && useradd --uid 10001 --create-home sononode \
    && install --directory --owner sononode --mode 700 /var/lib/sononode /var/lib/sononode-checkpoints

USER 10001
WORKDIR /var/lib/sononode
ENV SONONODE_DATA_DIR=/var/lib/sononode
VOLUME /var/lib/sononode /var/lib/sononode-checkpoints
EXPOSE 11112 8080
ENTRYPOINT ["sononode"]
CMD ["serve"]
