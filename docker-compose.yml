# One run:      docker compose up --scale worker=4
# The service:  docker compose up -d --scale service-worker=4 service-worker
# docs/deployment.md describes the ALLKIN_ variables.

x-allkin: &allkin
  build:
    context: .
    dockerfile: deploy/Dockerfile
  # Root only until the entry point has become the owner of this file.
  user: "0:0"
  cap_drop: [ALL]
  cap_add: [CHOWN, SETGID, SETUID]
  security_opt: ["no-new-privileges:true"]

services:
  master:
    <<: *allkin
    command: >-
      run /proteomes -o /project --workers 0 --listen 0.0.0.0:7460 --advertise master
      --connection-file /keys/run.json ${ALLKIN_OPTIONS:-}
    volumes:
      - ./docker-compose.yml:/owner:ro
      - ${ALLKIN_PROTEOMES:-./examples/proteomes}:/proteomes:ro
      - ${ALLKIN_OUT:-./out}:/project
      - keys:/keys
      - cache:/cache
    healthcheck:
      test: ["CMD", "as-owner", "sh", "-c", "find /project/status.json -mmin -1 | grep -q ."]
      start_period: 2m

  worker: &worker
    <<: *allkin
    command: >-
      worker --connect /keys/run.json --threads ${ALLKIN_THREADS:-1} --wait 120
      --alive-file /tmp/alive
    volumes:
      - ./docker-compose.yml:/owner:ro
      - keys:/keys:ro
      - cache:/cache
    depends_on: [master]
    restart: on-failure:3
    healthcheck:
      test: ["CMD", "sh", "-c", "find /tmp/alive -mmin -1 | grep -q ."]
      start_period: 2m

  service:
    <<: *allkin
    profiles: [service]
    command: >-
      serve /project --host 0.0.0.0 --port 8750 --workers 0 --listen 0.0.0.0:7460
      --advertise service --connection-file /keys/service.json ${ALLKIN_OPTIONS:-}
    ports:
      - 127.0.0.1:${ALLKIN_PORT:-8750}:8750
    volumes:
      - ./docker-compose.yml:/owner:ro
      - ${ALLKIN_OUT:-./out}:/project
      - keys:/keys
      - cache:/cache
    restart: unless-stopped
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as web; web.urlopen("http://127.0.0.1:8750/health")
      start_period: 2m

  service-worker:
    <<: *worker
    profiles: [service]
    command: >-
      worker --connect /keys/service.json --threads ${ALLKIN_THREADS:-1} --wait inf
      --alive-file /tmp/alive
    depends_on: [service]
    restart: unless-stopped

volumes:
  keys:
  cache:
