"""Which account of this machine is at the other end of a TCP connection. Only Linux says.

The question and the answer are those of sock_diag(7). The kernel finds the one socket by its two
addresses, in microseconds however many there are. So every request asks anew, and no answer can
outlive its connection.
"""

import socket
import struct
import sys
from functools import cache
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path

Endpoint = tuple[str, int]

_NETLINK_SOCK_DIAG = 4
_SOCK_DIAG_BY_FAMILY = 20
_NLM_F_REQUEST = 1
_TCP_LISTEN = 10
_ANY = 2**32 - 1
_NOBODY = 65534

_HEADER = struct.Struct("=IHHII")  # length, type, flags, sequence number, sender
_QUESTION = struct.Struct("=BBxxI36sIII")  # family, protocol, states, both ends, interface, cookie
_ENDS = struct.Struct("!HH16s16s")  # the socket's own port and its peer's, then their addresses
_ANSWER = struct.Struct("=xB62xII")  # state, user id, inode


def address(host: str) -> IPv4Address | IPv6Address | None:
    """An IPv4 address is itself also when written as IPv6. None if the host is not an address."""
    try:
        parsed = ip_address(host)
    except ValueError:
        return None
    return getattr(parsed, "ipv4_mapped", None) or parsed


def account_of(client: Endpoint, server: Endpoint) -> int | None:
    """The id of the user who opened the client's socket, or None if the system cannot vouch."""
    answer = _ask(client, server)
    if not answer or _HEADER.unpack_from(answer)[1] != _SOCK_DIAG_BY_FAMILY:
        return None
    state, user_id, inode = _ANSWER.unpack_from(answer, _HEADER.size)
    # A closed socket lingers with no inode, and shows as root's. Once it is gone, the kernel
    # answers with whatever listens on its port.
    if inode == 0 or state == _TCP_LISTEN:
        return None
    return None if user_id == _NOBODY and _hides_accounts() else user_id


def _ask(client: Endpoint, server: Endpoint) -> bytes | None:
    source, target = address(client[0]), address(server[0])
    if sys.platform != "linux" or source is None or target is None:
        return None
    family = socket.AF_INET if source.version == 4 else socket.AF_INET6
    ends = _ENDS.pack(client[1], server[1], source.packed, target.packed)
    question = _QUESTION.pack(family, socket.IPPROTO_TCP, _ANY, ends, 0, _ANY, _ANY)
    header = _HEADER.pack(_HEADER.size + len(question), _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST, 0, 0)
    try:
        with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
            kernel.send(header + question)
            return kernel.recv(4096, socket.MSG_DONTWAIT)
    except OSError:
        return None


@cache
def _hides_accounts() -> bool:
    """In a user namespace, as in a rootless container, all outside accounts show as nobody."""
    mapping = Path("/proc/self/uid_map")
    return mapping.exists() and mapping.read_text().split() != ["0", "0", str(_ANY)]
