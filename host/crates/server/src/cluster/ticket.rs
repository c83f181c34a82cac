//! What lets a page or a peer into a match on a node: `MATCH.FENCE.SEAT.EXPIRY.SIGNATURE`.
//!
//! Only the lobby has the key that signs, so nothing in Valkey gets anyone a seat.

use retick_core::log::Seat;
use ring::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use serde::{Deserialize, Serialize};

const SIGNATURE_BYTES: usize = 64;
const WATCHER: &str = "watch";

/// The right to play a seat of a match, or to watch it, on the node that has it under this fence.
#[derive(Debug, PartialEq, Eq)]
pub struct NodeTicket {
    pub match_name: String,
    pub fence: u64,
    /// A watcher has none.
    pub seat: Option<Seat>,
    /// In milliseconds since 1970.
    pub expires: i64,
}

/// A ticket as it was shown, yet to be verified.
pub struct SignedTicket {
    pub ticket: NodeTicket,
    pub signature: [u8; SIGNATURE_BYTES],
}

/// The private key of one match.
#[derive(Serialize, Deserialize)]
pub struct Signer([u8; 32]);

impl Signer {
    pub fn new() -> std::io::Result<Self> {
        crate::random::bytes().map(Self)
    }

    pub fn public_key(&self) -> Vec<u8> {
        self.pair().public_key().as_ref().into()
    }

    /// The signature also covers the booking, so a ticket is void once its seat has gone to someone
    /// else.
    pub fn sign(&self, ticket: &NodeTicket, booking: &str) -> String {
        let signature = self.pair().sign(&ticket.message(booking));
        let digits: String = signature.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
        format!("{}.{digits}", ticket.text())
    }

    fn pair(&self) -> Ed25519KeyPair {
        Ed25519KeyPair::from_seed_unchecked(&self.0).expect("any 32 bytes are a seed")
    }
}

impl NodeTicket {
    fn text(&self) -> String {
        let seat = self.seat.map_or(WATCHER.into(), |seat| seat.0.to_string());
        format!("{}.{}.{seat}.{}", self.match_name, self.fence, self.expires)
    }

    fn message(&self, booking: &str) -> Vec<u8> {
        format!("Retick ticket 1 {} {booking}", self.text()).into()
    }
}

impl SignedTicket {
    pub fn read(text: &str) -> Option<Self> {
        let [match_name, fence, seat, expires, digits] =
            text.splitn(5, '.').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let seat = if seat == WATCHER { None } else { Some(Seat(seat.parse().ok()?)) };
        let ticket = NodeTicket {
            match_name: match_name.into(),
            fence: fence.parse().ok()?,
            seat,
            expires: expires.parse().ok()?,
        };
        // One digit too few would still make 64 bytes.
        if digits.len() != 2 * SIGNATURE_BYTES {
            return None;
        }
        let bytes = digits
            .as_bytes()
            .chunks(2)
            .map(|pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok());
        let bytes = bytes.collect::<Option<Vec<_>>>()?;
        Some(Self { ticket, signature: bytes.try_into().ok()? })
    }

    pub fn is_signed(&self, public_key: &[u8], booking: &str) -> bool {
        UnparsedPublicKey::new(&ED25519, public_key)
            .verify(&self.ticket.message(booking), &self.signature)
            .is_ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ticket_holds_only_as_it_was_signed() {
        let signer = Signer([1; 32]);
        let other = Signer([2; 32]);
        let ticket =
            NodeTicket { match_name: "4-ab".into(), fence: 2, seat: Some(Seat(3)), expires: 1000 };
        let text = signer.sign(&ticket, "booking");
        let holds = |text: &str, signer: &Signer, booking| {
            SignedTicket::read(text)
                .is_some_and(|shown| shown.is_signed(&signer.public_key(), booking))
        };
        assert_eq!(SignedTicket::read(&text).unwrap().ticket, ticket);
        assert!(holds(&text, &signer, "booking"));
        assert!(!holds(&text, &other, "booking") && !holds(&text, &signer, "another"));
        for start in [
            "5-ab.2.3.1000",
            "4-ab.3.3.1000",
            "4-ab.2.0.1000",
            "4-ab.2.watch.1000",
            "4-ab.2.3.9000",
        ] {
            assert!(
                !holds(&text.replacen("4-ab.2.3.1000", start, 1), &signer, "booking"),
                "{start}"
            );
        }
        for text in
            ["", "....", "m.1.256.1.00", "m.1.1.1.é", &text[..text.len() - 1], &format!("{text}.")]
        {
            assert!(SignedTicket::read(text).is_none(), "{text}");
        }
    }
}
