# Publishes the API on the network through a reverse proxy, over HTTPS only.
services:
  gateway:
    ports: !reset []
    environment:
      # Only the proxy can reach the gateway, so its X-Forwarded-For header can be trusted.
      FORWARDED_ALLOW_IPS: "*"

  proxy:
    image: caddy:2.11
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    cap_add: [NET_BIND_SERVICE]
    security_opt: ["no-new-privileges:true"]
    logging: { driver: local }
    environment:
      TLS_DOMAIN: ${TLS_DOMAIN:?Set it in .env to the host name that clients will use}
      TLS_CERTIFICATE: ${TLS_CERTIFICATE:-internal}
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:2019/config/"]
      interval: 10s
    ports: ["443:443"]
    networks: [outside]
    tmpfs: [/config]
    volumes:
      - ./deploy/Caddyfile:/etc/caddy/Caddyfile:ro
      - ./deploy/certificates:/certificates:ro
      - proxy:/data
    depends_on:
      gateway: { condition: service_healthy }

volumes:
  proxy:
