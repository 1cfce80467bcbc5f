"""Our own key pairs."""

from dataclasses import dataclass, field

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from bot.keys.public import PublicKey
from bot.rotation.model import Algorithm

RSA_BITS = 4096


@dataclass(frozen=True, slots=True)
class KeyPair:
    public: PublicKey
    private: bytes = field(repr=False)  # An OpenSSH key file, without a passphrase.

    @classmethod
    def of(cls, key: serialization.SSHPrivateKeyTypes) -> KeyPair:
        return cls(
            PublicKey.of(key.public_key()), _written(key, serialization.PrivateFormat.OpenSSH)
        )

    def pem(self) -> bytes:
        """For platforms that cannot read OpenSSH's own format."""
        key = serialization.load_ssh_private_key(
            self.private, None, unsafe_skip_rsa_key_validation=True
        )
        # Ed25519 has no traditional form.
        if isinstance(key, ed25519.Ed25519PrivateKey):
            return _written(key, serialization.PrivateFormat.PKCS8)
        return _written(key, serialization.PrivateFormat.TraditionalOpenSSL)


def generate(algorithm: Algorithm) -> KeyPair:
    """Takes up to seconds for RSA: call it off the event loop."""
    match algorithm:
        case Algorithm.RSA:
            return KeyPair.of(rsa.generate_private_key(65537, RSA_BITS))
        case Algorithm.ED25519:
            return KeyPair.of(ed25519.Ed25519PrivateKey.generate())
        case Algorithm.ECDSA:
            return KeyPair.of(ec.generate_private_key(ec.SECP384R1()))


def _written(key: serialization.SSHPrivateKeyTypes, form: serialization.PrivateFormat) -> bytes:
    return key.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption())
