#!/usr/bin/env bash
# Stands in for truzz-pt, with a queue that is known. Each start adds a line to $STARTS. Trial
# $STALL never ends, and trial $QUIT ends early with status 0, as an interrupted fuzzer does.
set -euo pipefail

[[ $* =~ --host\ ([a-z]+).*\ -s\ ([0-9]+)\ -[VE]\ ([0-9]+) ]]
host=${BASH_REMATCH[1]} trial=${BASH_REMATCH[2]} limit=${BASH_REMATCH[3]}
queue=out/default/queue
mkdir -p "$queue"
echo a >"$queue/id:000001,src:000000,time:$((1 + RANDOM % 500)),execs:1,op:havoc"
[[ $host != auto ]] || echo b >"$queue/id:000002,src:000001,time:5001,execs:2,op:havoc"
echo c >"$queue/id:000003,src:000001,time:$((limit * 1000 + 1)),execs:3,op:havoc"

[[ $trial != "${QUIT:-}" ]] || limit=1
printf '%s : %s\n' run_time "$limit" execs_done 200 total_passed 50 edges_found 9999 \
    >out/default/fuzzer_stats
echo "$$ $host $trial" >>"$STARTS"
[[ $trial != "${STALL:-}" ]] || exec sleep 300
