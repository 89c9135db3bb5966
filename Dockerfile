FROM python:3.15-slim

ENV PYTHONUNBUFFERED=1 ENRICH_HOST=0.0.0.0 ENRICH_HOME=/data
RUN useradd --uid 10001 --create-home enrich && install --directory --owner enrich --mode 700 /data

WORKDIR /app
COPY . .
# In place, because the Procfile's commands run from this folder. `.[s3]` adds S3 for ENRICH_MEDIA_URL.
ARG PACKAGE=.
RUN pip install --no-cache-dir --constraint requirements.txt --editable "$PACKAGE" \
    && python -m compileall -q .

USER 10001
EXPOSE 8400 8401
ENTRYPOINT ["scripts/run-process"]
CMD ["web"]
