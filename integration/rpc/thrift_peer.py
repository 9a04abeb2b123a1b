"""Either end of a Thrift hop, on Apache's Thrift library.

Usage: thrift_peer.py client|server compact|binary HOST PORT [AUTHORITY_PEM]
"""

import sys

from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.protocol.TCompactProtocol import TCompactProtocol
from thrift.Thrift import TApplicationException, TMessageType, TType
from thrift.transport import TSocket, TSSLSocket, TTransport

OK = 0


class Struct:
    """The library reads and writes any object by a spec: (id, type, name, detail, default)."""

    def __init__(self, **fields):
        self.__dict__.update(fields)

    def write(self, protocol):
        protocol.writeStruct(self, self.thrift_spec)

    def read(self, protocol):
        protocol.readStruct(self, self.thrift_spec)
        return self


class Event(Struct):
    thrift_spec = (
        None,
        (
            1,
            TType.MAP,
            "headers",
            (TType.STRING, "UTF8", TType.STRING, "UTF8", False),
            None,
        ),
        (2, TType.STRING, "body", "BINARY", None),
    )


EVENT = [Event, Event.thrift_spec]


class One(Struct):
    thrift_spec = (None, (1, TType.STRUCT, "event", EVENT, None))


class Many(Struct):
    thrift_spec = (None, (1, TType.LIST, "events", (TType.STRUCT, EVENT, False), None))


class Result(Struct):
    thrift_spec = ((0, TType.I32, "status", None, None),)


def send(protocol, head, struct):
    protocol.writeMessageBegin(*head)
    struct.write(protocol)
    protocol.writeMessageEnd()
    protocol.trans.flush()


def call(protocol, name, arguments):
    send(protocol, (name, TMessageType.CALL, 300), arguments)
    answered, kind, sequence = protocol.readMessageBegin()
    assert (answered, sequence) == (name, 300)
    if kind == TMessageType.EXCEPTION:
        error = TApplicationException()
        error.read(protocol)
        return error
    status = Result().read(protocol).status
    protocol.readMessageEnd()
    return status


def be_client(protocol):
    assert (
        call(protocol, "append", One(event=Event(headers={}, body="一".encode()))) == OK
    )
    for count in (0, 3, 300):
        events = [Event(headers={"键": str(n)}, body=b"x" * n) for n in range(count)]
        assert call(protocol, "appendBatch", Many(events=events)) == OK
    assert (
        call(protocol, "other", Many(events=[])).type
        == TApplicationException.UNKNOWN_METHOD
    )


def be_server(protocol):
    """Prints each event until one has the body `300`."""
    body = None
    while body != "300":
        name, _, sequence = protocol.readMessageBegin()
        assert name == "appendBatch"
        for event in Many().read(protocol).events:
            body = event.body.decode()
            print(f"{{key={event.headers['key']}}} {body}")
        protocol.readMessageEnd()
        send(protocol, (name, TMessageType.REPLY, sequence), Result(status=OK))


def main(role, protocol_name, host, port, authority=None):
    if role == "server":
        listener = TSocket.TServerSocket(host, int(port))
        listener.listen()
        listener.handle.settimeout(60)
        socket = listener.accept()
    else:
        if authority:
            socket = TSSLSocket.TSSLSocket(
                host, int(port), ca_certs=authority, validate_callback=lambda *_: None
            )
        else:
            socket = TSocket.TSocket(host, int(port))
        socket.open()
    socket.setTimeout(60_000)
    protocols = {"compact": TCompactProtocol, "binary": TBinaryProtocol}
    protocol = protocols[protocol_name](TTransport.TFramedTransport(socket))
    (be_server if role == "server" else be_client)(protocol)


if __name__ == "__main__":
    main(*sys.argv[1:])
