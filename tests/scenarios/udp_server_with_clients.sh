#!/bin/sh
# A launcher crashes, and its UDP server goes on answering a client.
#
# Kind: service
# Root: failed
# Standard: spared
# Thorough: spared
# Runs: host
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

answers_udp() { echo ping | socat -t 2 - UDP:127.0.0.1:9000 | grep -q ping; }

play() {
  start_root --stdio pipes python3 -Sc 'import socket
server = socket.socket(type=socket.SOCK_DGRAM)
server.bind(("127.0.0.1", 9000))
while True:
    server.sendto(*server.recvfrom(99))'
  await answers_udp
  python3 -Sc 'import socket, time
client = socket.socket(type=socket.SOCK_DGRAM)
while not time.sleep(0.03):
    client.sendto(b"ping", ("127.0.0.1", 9000))' &
  subject server - "$child"
  end_root fail
}

verify() {
  answers_udp
}

"${1:-play}"
