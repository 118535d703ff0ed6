"""Each kind of wait in Python. It prints what it saw and when, as waits.c does."""
import asyncio, queue, select, signal, socket, subprocess, threading, time

began, date = time.monotonic(), time.time()


def say(*words):
    print(f"{(time.monotonic() - began) * 1000:.3f}", *words, flush=True)


def attempt(name, wait):
    try:
        say(name, wait())
    except Exception as error:
        say(name, type(error).__name__)


time.sleep(0.2)
say("sleep", round((time.time() - date) / 0.2))
say("event", threading.Event().wait(0.2))
attempt("queue", lambda: queue.Queue().get(timeout=0.2))
near, far = socket.socketpair()
say("select", select.select([near], [], [], 0.2))
near.settimeout(0.2)
attempt("socket", lambda: near.recv(1))
threading.Timer(0.2, say, ["timer"]).start()
signal.signal(signal.SIGALRM, lambda *_: say("alarm"))
signal.setitimer(signal.ITIMER_REAL, 0.4)
time.sleep(0.6)
say("slept on")
attempt("child", lambda: subprocess.run(["sleep", "9"], timeout=0.2, capture_output=True))
attempt("asyncio", lambda: asyncio.run(asyncio.wait_for(asyncio.sleep(9), 0.2)))
