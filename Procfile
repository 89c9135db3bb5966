# One command a line, run from this folder. `enrich up` runs them all; so can a PaaS, or you by hand.
# `worker` keeps its reserved processes free for work that must not wait behind a backfill.
# With PORT set and no ENRICH_HOST, the host of `web` is empty, which binds every address.
release: enrich migrate
web: uvicorn workers.web.main:app --host "${ENRICH_HOST:-$([ -n "${PORT:-}" ] || echo 127.0.0.1)}" --port "${ENRICH_PORT:-${PORT:-8400}}" --no-access-log --timeout-graceful-shutdown 5
worker: celery --quiet -A workers.app worker -n "worker-$$@%h" -Q enrich,enrich.interactive,enrich.backfill,enrich.upkeep --autoscale "$((${ENRICH_WORKER_PROCESSES:-6} + ${ENRICH_RESERVED_PROCESSES:-3})),1" --without-gossip --without-mingle --include workers.local.quick_exit
beat: celery --quiet -A workers.bare beat --scheduler celery.beat.Scheduler
events: python -m workers.consumer
flower: celery --quiet -A workers.bare flower --conf=workers/flower_config.py
