"""One gRPC call over a Unix socket. Hosts have neither crictl nor a gRPC library, and a probe installs nothing."""

from __future__ import annotations

import socket
import struct
from typing import Any, BinaryIO, Iterator
from urllib.parse import unquote

from .kw_host import Failure

DATA, HEADERS, RESET, SETTINGS, PING, GO_AWAY, WINDOW = 0, 1, 3, 4, 6, 7, 8
END_STREAM = ACK = 1
END_HEADERS = 4
ROOM = 1 << 30
PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
# HPACK's Huffman code is canonical, so the symbols of each length define it. gRPC messages are printable ASCII.
SYMBOLS_BY_LENGTH = {
    5: "012aceiost",
    6: " %-./3456789=A_bdfghlmnpru",
    7: ":BCDEFGHIJKLMNOPQRSTUVWYjkqvwxyz",
    8: "&*,;XZ",
    10: '!"()?',
    11: "'+|",
    12: "#>",
    13: "\0$@[]~",
    14: "^}",
    15: "<`{",
    19: "\\",
}


class Refused(Failure):
    """The server is there, and said no."""


class Malformed(OSError):
    def __init__(self) -> None:
        super().__init__("the runtime's answer is not valid gRPC")


class Message:
    """A protobuf message, read by field number. A field of another type than is asked for counts as absent."""

    def __init__(self, data: bytes) -> None:
        self.numbers: dict[int, int] = {}
        self.fields: dict[int, list[bytes]] = {}
        at = 0
        while at < len(data):
            key, at = _varint(data, at)
            if key & 7 == 0:
                self.numbers[key >> 3], at = _varint(data, at)
            else:
                size, at = _varint(data, at) if key & 7 == 2 else (8 if key & 7 == 1 else 4, at)
                self.fields.setdefault(key >> 3, []).append(data[at : at + size])
                at += size
        if at > len(data):
            raise Malformed

    def number(self, field: int) -> int:
        return self.numbers.get(field, 0)

    def texts(self, field: int) -> list[str]:
        return [value.decode(errors="replace") for value in self.fields.get(field, [])]

    def text(self, field: int) -> str:
        return "".join(self.texts(field))

    def messages(self, field: int) -> list[Message]:
        return [Message(value) for value in self.fields.get(field, [])]

    def message(self, field: int) -> Message:
        return Message(b"".join(self.fields.get(field, [])))

    def mapping(self, field: int) -> dict[str, str]:
        return {entry.text(1): entry.text(2) for entry in self.messages(field)}


def encode(fields: dict[int, Any]) -> bytes:
    parts = []
    for number, value in fields.items():
        if isinstance(value, int):
            parts.append(_to_varint(number << 3) + _to_varint(value))
        else:
            data = value.encode() if isinstance(value, str) else encode(value)
            parts.append(_to_varint(number << 3 | 2) + _to_varint(len(data)) + data)
    return b"".join(parts)


def call(path: str, method: str, request: dict[int, Any], timeout: float) -> Message:
    fields = {":method": "POST", ":scheme": "http", ":path": method, ":authority": "localhost"}
    fields.update({"content-type": "application/grpc", "te": "trailers"})
    body = encode(request)
    with socket.socket(socket.AF_UNIX) as channel:
        channel.settimeout(timeout)
        channel.connect(path)
        channel.sendall(
            PREFACE
            + frame(SETTINGS, 0, 0, struct.pack(">HI", 4, ROOM))
            + frame(WINDOW, 0, 0, struct.pack(">I", ROOM))
            + headers(fields, END_HEADERS, 1)
            + frame(DATA, END_STREAM, 1, message(body))
        )
        answer, trailers = _receive(channel)
    if not answer:
        strings = list(_header_strings(trailers))
        named = [after for before, after in zip(strings, strings[1:]) if before == "grpc-message"]
        raise Refused(unquote(named[0]) if named else f"{method} failed")
    return Message(answer[5:])


def _receive(channel: socket.socket) -> tuple[bytes, bytes]:
    answer = b""
    with channel.makefile("rb") as stream:
        for kind, flags, _, payload in frames(channel, stream):
            if kind == DATA:
                answer += payload
            elif kind == HEADERS and flags & END_STREAM:
                return answer, payload
            elif kind in (RESET, GO_AWAY):
                break
    raise ConnectionResetError("the runtime closed the connection")


def frames(channel: socket.socket, stream: BinaryIO) -> Iterator[tuple[int, int, int, bytes]]:
    """As `frame` takes them. Settings and pings are acknowledged."""
    while len(head := stream.read(9)) == 9:
        kind, flags, payload = head[3], head[4], stream.read(int.from_bytes(head[:3], "big"))
        if kind in (SETTINGS, PING) and not flags & ACK:
            channel.sendall(frame(kind, ACK, 0, payload if kind == PING else b""))
        yield kind, flags, int.from_bytes(head[5:], "big"), payload


def message(body: bytes) -> bytes:
    return struct.pack(">BI", 0, len(body)) + body


def headers(fields: dict[str, str], flags: int, stream: int) -> bytes:
    block = b"".join(bytes([0, len(key)]) + key.encode() + bytes([len(v)]) + v.encode() for key, v in fields.items())
    return frame(HEADERS, flags, stream, block)


def frame(kind: int, flags: int, stream: int, payload: bytes) -> bytes:
    return len(payload).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + payload


def _header_strings(block: bytes) -> Iterator[str]:
    """The literal names and values of a header block. A first response on a connection spells out grpc-message."""
    at = 0
    while at < len(block):
        first = block[at]
        mask = 0x7F if first & 0x80 else 0x3F if first & 0x40 else 0x1F if first & 0x20 else 0x0F
        index, at = _prefixed(block, at, mask)
        for _ in range(0 if mask in (0x7F, 0x1F) else 1 if index else 2):
            start = at
            size, at = _prefixed(block, at, 0x7F)
            coded = block[start] & 0x80
            data, at = block[at : at + size], at + size
            yield _huffman(data) if coded else data.decode("ascii", "replace")


def _prefixed(block: bytes, at: int, mask: int) -> tuple[int, int]:
    if at >= len(block):
        raise Malformed
    if block[at] & mask < mask:
        return block[at] & mask, at + 1
    rest, at = _varint(block, at + 1)
    return mask + rest, at


def _huffman(data: bytes) -> str:
    table, code, previous = {}, 0, 0
    for length, symbols in SYMBOLS_BY_LENGTH.items():
        code, previous = code << (length - previous), length
        for symbol in symbols:
            table[f"{code:0{length}b}"] = symbol
            code += 1
    text = bits = ""
    for bit in "".join(f"{byte:08b}" for byte in data):
        bits += bit
        if bits in table:
            text, bits = text + table[bits], ""
    return text


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while at < len(data):
        value, shift, at = value | (data[at] & 0x7F) << shift, shift + 7, at + 1
        if data[at - 1] < 0x80:
            return value, at
    raise Malformed


def _to_varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _to_varint(value >> 7)
