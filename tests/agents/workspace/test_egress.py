"""The relay's decision alone: nothing here connects anywhere."""

from ipaddress import ip_address

import pytest

from agents.workspace.egress import is_listed, refusal

OWN = {ip_address("198.51.100.7"), ip_address("10.0.0.7")}


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "127.8.8.8", "0.0.0.0", "::", "::1", "198.51.100.7", "10.0.0.7", "224.0.0.1"),
        *(
            "169.254.1.1",
            "fe80::1",
            "::ffff:127.0.0.1",
            "::ffff:169.254.1.1",
            "64:ff9b::a9fe:101",
            "2002:7f00:1::",
        ),
    ],
)
def test_this_machine_and_link_local_addresses_are_refused_even_when_named(address):
    assert refusal(ip_address(address), OWN, named=True)


@pytest.mark.parametrize("address", ["10.1.2.3", "172.17.0.1", "192.168.1.1", "100.64.0.1", "fd00::1"])
def test_the_local_network_is_reached_only_by_name(address):
    assert refusal(ip_address(address), OWN, named=False)
    assert refusal(ip_address(address), OWN, named=True) is None


@pytest.mark.parametrize("address", ["198.51.100.8", "2001:db8::1", "64:ff9b::c633:6408"])
def test_other_addresses_are_allowed(address):
    assert refusal(ip_address(address), OWN, named=False) is None


def test_egress_lists_whole_names_and_wildcards():
    egress = ["Packages.test", "*.cdn.test"]
    hosts = ["packages.test", "a.cdn.test", "packages.test.evil.test", "evilcdn.test"]
    assert [is_listed(host, egress) for host in hosts] == [True, True, False, False]
    assert is_listed("anything.test", [])
