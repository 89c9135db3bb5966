from ipaddress import ip_address, ip_network

import pytest

from providers.addresses import is_permitted

PUBLIC_V4 = ["11.0.0.1", "100.128.0.1", "172.32.0.1", "192.169.0.1", "223.255.255.1"]
PRIVATE_V4 = [
    *("0.0.0.0", "0.1.2.3", "127.0.0.1", "127.255.0.9", "169.254.3.4", "168.63.129.16"),
    *("10.1.2.3", "172.31.255.255", "192.168.0.1", "100.100.0.1"),
    *("192.0.0.192", "192.0.2.1", "192.88.99.1", "198.19.0.1", "198.51.100.1", "203.0.113.1"),
    *("224.0.1.1", "240.0.0.1", "255.255.255.255"),
]
EMBEDDINGS = ["{}", "::ffff:{}", "64:ff9b::{}", "2a00:1::5efe:{}", "2a00:1::200:5efe:{}"]


def is_address_permitted(address, *allow):
    return is_permitted(ip_address(address), [ip_network(network) for network in allow])


@pytest.mark.parametrize("embedding", EMBEDDINGS)
def test_an_ipv4_address_is_checked_equally_inside_ipv6(embedding):
    addresses = PUBLIC_V4 + PRIVATE_V4
    assert [address for address in addresses if is_address_permitted(embedding.format(address))] == PUBLIC_V4


@pytest.mark.parametrize(
    "address",
    [
        *("::", "::1", "fe80::1", "fe80::1%eth0", "fec0::1", "fd12:3456::1", "ff0e::1", "100::1"),
        *("2001:db8::1", "3fff::1", "fe80::5efe:11.0.0.1"),
        *(
            "::10.0.0.1",
            "::ffff:0:10.0.0.1",
            "64:ff9b:1::10.0.0.1",
            "2002:a00:1::",
            "2001:0:b00:1::f5ff:fffe",
        ),
    ],
)
def test_local_reserved_and_tunnelled_ipv6_is_refused(address):
    assert not is_address_permitted(address)


def test_public_ipv6_is_permitted():
    assert is_address_permitted("2a00:1::1")
    assert is_address_permitted("2001:200::1")


def test_an_allowed_network_opens_itself_alone():
    allow = ("10.1.0.0/16", "fd12::/16")
    assert all(
        is_address_permitted(address, *allow)
        for address in ("10.1.2.3", "::ffff:10.1.2.3", "fd12::9", "11.0.0.1")
    )
    assert not any(
        is_address_permitted(address, *allow) for address in ("10.2.0.1", "::10.1.2.3", "fd13::9", "::1")
    )
