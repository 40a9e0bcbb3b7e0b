"""Where set-up may connect."""

from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from ipaddress import IPv4Address, IPv6Address, ip_network

Address = IPv4Address | IPv6Address

_NAT64 = ip_network("64:ff9b::/96")
_LOCAL_NETWORKS = tuple(
    map(
        ip_network,
        ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7", "fec0::/10"),
    )
)


def is_listed(host: str, egress: Sequence[str]) -> bool:
    return not egress or any(fnmatchcase(host, pattern.lower()) for pattern in egress)


def refusal(address: Address, own: Collection[Address], *, named: bool) -> str | None:
    """Why set-up may not connect to `address`. `named`: a person listed the host, in full, in `egress`."""
    if isinstance(address, IPv6Address):
        translated = IPv4Address(int(address) & 0xFFFFFFFF) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or translated or address
    if address.is_loopback or address.is_unspecified or address in own:
        return "it is this machine"
    if address.is_link_local:
        return "it is a link-local address"
    if address.is_multicast or address.is_reserved:
        return "it is a reserved address"
    if not named and any(address in network for network in _LOCAL_NETWORKS):
        return "it is on the local network, and `egress` does not name it"
    return None
