# Each kind of wait in the shell. It prints what it saw and when, as waits.c does.
began=$(date +%s%N)
say() { echo "$((($(date +%s%N) - began) / 1000000)) $*"; }

sleep 0.2
say sleep
timeout 0.2 sleep 10
say timeout $?
(sleep 0.4; say second) &
(sleep 0.2; say first) &
wait
read -r -t 0.2 line < <(sleep 1)
say read $?
trap 'say trapped' USR1
(sleep 0.2; kill -USR1 $$; sleep 0.2) &
wait $!
say wait $?
