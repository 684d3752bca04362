"""The rule alone. Nothing here opens a socket."""

import pytest

from toolsets.web.addresses import is_public

PUBLIC = "1.1.1.1 172.32.0.1 100.128.0.1 2606:4700::1111 ::ffff:1.1.1.1 64:ff9b::101:101 2002:101:101::1"
NOT_PUBLIC = {
    "this machine": "127.0.0.1 127.8.9.10 0.0.0.0 0.1.2.3 ::1 ::",
    "private": "10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 100.64.0.1 fd00::1 fec0::1",
    "link-local and cloud": "169.254.169.254 fe80::1%eth0 168.63.129.16 100.100.100.200 192.0.0.192",
    "multicast and reserved": "224.0.0.1 ff0e::1 240.0.0.1 255.255.255.255 198.18.0.1 192.0.2.1 2001:db8::1 3fff::1",
    "IPv4 inside IPv6": "::ffff:127.0.0.1 ::127.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1:: 2001:0:a00:1::",
    "not an address": "2130706433 0x7f.0.0.1 0177.0.0.1 127.1 localhost",
}


def test_addresses_on_the_internet_are_public():
    assert [address for address in PUBLIC.split() if not is_public(address)] == []


@pytest.mark.parametrize("kind", NOT_PUBLIC)
def test_other_addresses_are_not(kind):
    assert [address for address in NOT_PUBLIC[kind].split() if is_public(address)] == []
