"""The processes that run commands. Nothing here imports a reactor.

The daemon starts one zygote, which imports everything once and forks workers on demand. A
worker confines itself, then runs one job at a time, talking in `frames` over a socket.
"""
