"""Run the sample server as a fork, which spares each one the import of the SDK.

`forked_sample.py SOCKET` is the parent, until its input ends. `forked_sample.py SOCKET run ARGS`
hands its pipes to a new fork. That fork and this stand-in end together.
"""

import os
import select
import signal
import socket
import sys


def serve_forks(path):
    import gc
    import runpy
    import threading

    sample = runpy.run_path(__file__.replace("forked_sample", "sample_server"))
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    listener = socket.create_server(path, family=socket.AF_UNIX)
    print("ready", flush=True)
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        stand_in, _ = listener.accept()
        if not os.fork():
            break
        stand_in.close()
    else:
        os._exit(0)
    arguments, pipes, _, _ = socket.recv_fds(stand_in, 1024, 3)
    for number, pipe in enumerate(pipes):
        os.dup2(pipe, number)
        os.close(pipe)

    def end_with_the_stand_in():
        stand_in.recv(1)
        os._exit(1)

    threading.Thread(target=end_with_the_stand_in, daemon=True).start()
    if pipes:  # Or the stand-in was ended before it sent them.
        sample["main"](*arguments.decode().split()[1:])
    os._exit(0)


def stand_in_for_a_fork(path, *arguments):
    with socket.socket(socket.AF_UNIX) as fork:
        fork.connect(path)
        socket.send_fds(fork, [" ".join(arguments).encode()], [0, 1, 2])
        fork.recv(1)


if __name__ == "__main__":
    (stand_in_for_a_fork if sys.argv[2:] else serve_forks)(*sys.argv[1:])
