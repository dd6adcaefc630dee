//! Client addresses, and the networks that limits are counted by.

use std::net::IpAddr;

use http::HeaderMap;

const REAL_IP: &str = "x-real-ip";

/// The leading bits of an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Network {
    ipv6: bool,
    length: u32,
    prefix: u128,
}

impl Network {
    /// The first `length` bits of `address`.
    pub(crate) fn around(address: IpAddr, length: u32) -> Self {
        let (bits, width) = match address {
            IpAddr::V4(address) => (address.to_bits().into(), u32::BITS),
            IpAddr::V6(address) => (address.to_bits(), u128::BITS),
        };
        let prefix = bits.unbounded_shr(width.saturating_sub(length));
        Self { ipv6: address.is_ipv6(), length, prefix }
    }

    /// What counts as one client: an IPv4 address or an IPv6 /64 (AUTH-06).
    pub(crate) fn of_client(address: IpAddr) -> Self {
        Self::around(address, if address.is_ipv4() { u32::BITS } else { u64::BITS })
    }
}

/// The TCP peer, or the address that a proxy on loopback names (AUTH-05). Never IPv4-mapped.
pub(crate) fn client_address(peer: IpAddr, headers: &HeaderMap) -> IpAddr {
    let named = || headers.get(REAL_IP)?.to_str().ok()?.trim().parse().ok();
    let from_proxy = peer.to_canonical().is_loopback().then(named).flatten();
    from_proxy.unwrap_or(peer).to_canonical()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("127.0.0.1", &[" 198.51.100.7 ", "198.51.100.8"], "198.51.100.7")]
    #[case("::ffff:127.0.0.1", &["::ffff:198.51.100.7"], "198.51.100.7")]
    #[case("::1", &["unknown"], "::1")]
    #[case("203.0.113.1", &["198.51.100.7"], "203.0.113.1")]
    #[case("::ffff:203.0.113.1", &[], "203.0.113.1")]
    fn only_loopback_may_name_the_client(
        #[case] peer: IpAddr,
        #[case] named: &[&str],
        #[case] client: IpAddr,
    ) {
        let mut headers = HeaderMap::new();
        for value in named {
            headers.append(REAL_IP, value.parse().unwrap());
        }
        assert_eq!(client_address(peer, &headers), client);
    }

    #[rstest]
    #[case("198.51.100.7", "198.51.100.6", false)]
    #[case("2001:db8:0:1::1", "2001:db8:0:1:ffff::2", true)]
    #[case("2001:db8:0:0::1", "2001:db8:0:1::1", false)]
    #[case("0.0.0.1", "0:0:0:1::", false)]
    fn a_client_is_an_address_or_a_64(#[case] a: IpAddr, #[case] b: IpAddr, #[case] same: bool) {
        assert_eq!(Network::of_client(a) == Network::of_client(b), same);
    }
}
