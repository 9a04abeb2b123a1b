# `docker compose up`, then add lines to logs/app.log, and open http://localhost:41414 or
# http://localhost:9200/app-*/_search. The server has no password, so both ports are for this host only.
name: millrace

services:
  agent:
    build: ../..
    environment:
      FLUME_AGENT_NAME: a1
      FLUME_JAVA_OPTS: -Dflume.monitoring.showErrors=true
      ES_URL: http://elasticsearch:9200
    volumes:
      - ./flume.conf:/etc/millrace/flume.conf:ro
      - ./logs:/var/log/app:ro
      - state:/var/lib/millrace
    ports:
      - 127.0.0.1:41414:41414
    stop_grace_period: 30s
    restart: unless-stopped
    # The agent waits for the server by itself.
    depends_on:
      - elasticsearch

  elasticsearch:
    image: elasticsearch:8.15.0
    environment:
      discovery.type: single-node
      xpack.security.enabled: "false"
      ES_JAVA_OPTS: -Xms512m -Xmx512m
    volumes:
      - documents:/usr/share/elasticsearch/data
    ports:
      - 127.0.0.1:9200:9200

volumes:
  documents:
  state:
