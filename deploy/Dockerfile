# From the project's root: docker build -f deploy/Dockerfile -t primer .
FROM python:3.12-slim-bookworm
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap git openssh-client \
    && rm -rf /var/lib/apt/lists/*
COPY . /src
RUN pip install --no-cache-dir --constraint /src/constraints.txt /src && rm -rf /src
RUN useradd --create-home primer && install --directory --owner primer /data
USER primer
ENV PRIMER_DATA_DIR=/data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["primer"]
CMD ["serve", "--host", "0.0.0.0"]
