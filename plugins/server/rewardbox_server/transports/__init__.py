"""How requests travel. `connections` is the client's end, and `over_http` and `over_zmq` are the
server's. Both ends of ZeroMQ share `frames`.
"""
