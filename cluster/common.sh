# Shared by the scripts here, which set $here to this folder first.

state=$(realpath -m "${FASTDOOPY_CLUSTER_DIR:-$here/../build/cluster}")
run=$state/run

die() {
    echo "cluster: $*" >&2
    exit 1
}

# The launcher holds a lock on its pid file for as long as it lives.
is_running() {
    [ -f "$run/launcher.pid" ] && ! flock --nonblock --shared "$run/launcher.pid" true
}

fail_with_log() {
    tail -n 40 "$run/launcher.log" >&2
    die "$*; the whole log is $run/launcher.log"
}

# Wait until a command succeeds; fail if the launcher dies or ten minutes pass.
await() {
    deadline=$(($(date +%s) + 600))
    until "$@"; do
        is_running || fail_with_log "the launcher exited"
        [ "$(date +%s)" -lt "$deadline" ] || fail_with_log "timed out"
        sleep 0.1
    done
}

# Start or stop a daemon: the launcher watches its .hold file and answers with its .up file.
switch() {
    is_running || die "not running; run cluster/start"
    daemon=$run/control/$2
    [ -e "$daemon.up" ] || [ -e "$daemon.hold" ] || die "this cluster has no $2"
    if [ "$1" = stop ]; then
        touch "$daemon.hold"
        await test ! -e "$daemon.up"
    else
        rm -f "$daemon.hold"
        await test -e "$daemon.up"
    fi
}
