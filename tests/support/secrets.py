"""Made-up secrets. They are built when needed, so that no scanner takes this repository for a leak."""

import random
import string


def noise(length, alphabet=string.ascii_letters + string.digits, seed=0):
    return "".join(random.Random(f"{length} {seed}").choices(alphabet, k=length))


KEY = "sk-" + "proj-" + noise(56)
OTHER_KEY = "sk-" + "proj-" + noise(56, seed=1)
PASSWORD = "vq7" + noise(9)
KEY_LINES = [*(noise(64, seed=n) for n in range(4)), "Zk3q=="]
PRIVATE_KEY = "\n".join(["-----BEGIN RSA PRIVATE" + " KEY-----", *KEY_LINES, "-----END RSA PRIVATE KEY-----"])


def leaks(text, secret, least=8):
    """The stretches of a secret that stand in a text."""
    least = min(least, len(secret))
    return [piece for n in range(len(secret) - least + 1) if (piece := secret[n : n + least]) in text]
