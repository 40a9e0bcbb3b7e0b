# One machine: the bots and their embedded homeserver, behind Caddy. Put your own names here and in Caddyfile.
name: patchroom

configs:
  settings:
    content: |
      matrix: {public_url: "https://chat.example.org"}
      web: {public_url: "https://patchroom.example.org"}

services:
  patchroom:
    image: patchroom
    build: {context: ../.., dockerfile: docs/deploy/Dockerfile}
    # Copied in rather than mounted there, so that a restore finds the home empty.
    command: [sh, -ec, "install -D -m 600 /data/settings $$PATCHROOM_HOME/patchroom.yaml; exec patchroom up"]
    configs: [{source: settings, target: /data/settings}]
    env_file: [{path: patchroom.env, required: false}]
    volumes: ["data:/data"]
    # Caddy's. It shares this container's network, so all else stays on loopback.
    ports: ["80:80", "443:443"]
    cap_drop: [ALL]
    security_opt:
      - no-new-privileges:true
      # For bubblewrap: a user namespace, mounts in it, and a new /proc.
      - seccomp=unconfined
      - apparmor=unconfined
      - systempaths=unconfined
    pids_limit: 16384
    stop_grace_period: 15s
    restart: unless-stopped

  proxy:
    image: caddy:2
    network_mode: service:patchroom
    depends_on: {patchroom: {condition: service_started, restart: true}}
    volumes: ["./Caddyfile:/etc/caddy/Caddyfile:ro", "certificates:/data"]
    restart: unless-stopped

volumes:
  data:
  certificates:
