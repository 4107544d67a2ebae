#!/bin/sh
# Run a command, but not as root: as the owner of /owner, a file mounted from the host.
# Compose cannot look up the user's id, and results under any other id could not be deleted.
set -eu
if [ "$(id -u)" != 0 ]; then
    exec "$@"
fi

owner=$(stat -c %u:%g /owner)
if [ "${owner%:*}" = 0 ]; then
    # Under rootless Docker and Podman, the container's root is the user.
    grep -q '^ *0  *0 ' /proc/self/uid_map || exec "$@"
    owner=10001:10001
fi

# Docker creates a missing host folder as root.
if [ "$(stat -c %u /project)" = 0 ] && [ -z "$(ls -A /project)" ]; then
    chown "$owner" /project
fi
exec setpriv --reuid "${owner%:*}" --regid "${owner#*:}" --clear-groups "$@"
