import pytest

from openlore.access.traffic.addresses import Proxies, network_of
from openlore.base.config.loader import load_settings
from openlore.base.errors import ConfigError

XFF = "X-Forwarded-For"


@pytest.mark.parametrize(
    ("peer", "header", "value", "client"),
    [
        ("10.0.0.1", XFF, "192.0.2.1", "192.0.2.1"),
        ("::ffff:10.0.0.1", XFF, "::ffff:192.0.2.1", "192.0.2.1"),
        ("192.0.2.9", XFF, "192.0.2.1", "192.0.2.9"),
        ("10.0.0.1", XFF, "127.0.0.1, 192.0.2.1", "192.0.2.1"),
        ("10.0.0.1", XFF, "10.0.0.3, 192.0.2.1,10.0.0.2", "192.0.2.1"),
        ("10.0.0.1", XFF, "192.0.2.1, unknown", "10.0.0.1"),
        ("10.0.0.1", XFF, "192.0.2.1:4711", "192.0.2.1"),
        ("10.0.0.1", XFF, "2001:DB8::1", "2001:db8::1"),
        ("10.0.0.1", XFF, "[2001:db8::1]:80", "2001:db8::1"),
        ("10.0.0.1", XFF, "[]", "10.0.0.1"),
        (
            "10.0.0.1",
            "Forwarded",
            'for=192.0.2.7, proto=https;For="[2001:db8::1]:4"',
            "2001:db8::1",
        ),
        ("10.0.0.1", "Forwarded", 'for="192.0.2.7, for=192.0.2.1;by=10.0.0.1', "192.0.2.1"),
        ("10.0.0.1", "Forwarded", "for=192.0.2.7, for=_hidden", "10.0.0.1"),
    ],
)
def test_only_what_a_trusted_proxy_wrote_counts(peer, header, value, client):
    assert Proxies(["10.0.0.0/8"]).client_behind(peer, header, value) == client


def test_an_ipv6_host_has_its_whole_prefix():
    assert network_of("2001:db8::1") == network_of("2001:db8::ffff:2") == "2001:db8::/64"
    assert network_of("2001:db8:0:1::1") != network_of("2001:db8::1")
    assert network_of("::ffff:192.0.2.1") == "192.0.2.1"


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("proxy: {trusted: [balancer]}", "proxy.trusted: expected an address or a network"),
        ("proxy: {trusted: [10.0.0.1/8]}", "proxy.trusted: expected an address or a network"),
        ("proxy: {protocol: [ssh]}", "protocol needs trusted"),
        ("proxy: {trusted: ['::1'], protocol: [ftp]}", "expected ssh or http"),
        ("proxy: {header: 'X Real'}", "expected a header name"),
        ("limits: {packet_size: 1KiB}", "expected a size from 35000"),
    ],
)
def test_a_wrong_setting_stops_start_up(tmp_path, config, cause):
    (tmp_path / "openlore.yml").write_text(config)
    with pytest.raises(ConfigError, match=f"openlore.yml:1: .*{cause}"):
        load_settings(tmp_path / "openlore.yml")
