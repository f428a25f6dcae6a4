import json
import string

import pytest

from sessions.masking import Masker
from tests.support.secrets import KEY_LINES, PASSWORD, PRIVATE_KEY, leaks, noise

HEX = noise(32, "0123456789abcdef")
TOKEN = noise(40)

KEYS = [
    *(opening + noise(48) for opening in ("sk-", "sk-ant-api03-", "sk-or-v1-", "gsk_", "xai-", "sk_live_", "whsec_")),
    *(opening + noise(36) for opening in ("ghp_", "github_pat_11", "glpat-", "hf_", "npm_", "ya29.", "xoxb-12-")),
    "AKIA" + noise(16, string.ascii_uppercase + "234567"),
    "AIza" + noise(35),
    "sk-" + HEX,
    "SK" + HEX,
    f"{HEX}-us14",
    f"abc8Q~{noise(34)}",
    f"{noise(52)}JQQJ99{noise(26)}",
    f"MT{noise(24)}.{noise(6)}.{noise(38)}",
    f"shop_live_{noise(40, '0123456789abcdef', 3)}",
    f"SG.{noise(22)}.{noise(43)}",
    f"eyJ{noise(33)}.eyJ{noise(60)}.{noise(43)}",
]

PLACES = [
    ("DB_PASSWORD={}\nDEBUG=1", PASSWORD),
    ("DB_PASSWORD={}", "swordfish"),
    ("DB_PASSWORD={}", "Tr0ub4dor&3"),
    ("DB_PASSWORD={}", "p@ss(w0rd)!"),
    ("DB_PASSWORD={}", "correct.horse.battery9"),
    ("DB_PASSWORD={}", "correct_horse_battery"),
    ("DB_PASSWORD={}", "a8'Kq\"3zLp"),
    ("DB_PASSWORD={}", "-x8Kq3zLp"),
    ("DB_PASSWORD={}", "[x8Kq3zLp"),
    ("DB_PASSWORD={}", "$x8Kq3zLp"),
    ("DB_PASSWORD={}", "pässwörd-99"),
    ("DB_PASSWORD_PROD={}", PASSWORD),
    ("OPENAI_API_KEY_2={}", TOKEN),
    ("export PGPASSWORD='{}'", "correct horse battery staple"),
    ("SMTP_PASS={} python send.py", PASSWORD),
    ("AWS_SECRET_ACCESS_KEY={}", f"{noise(13)}/{noise(12)}+{noise(13, seed=2)}"),
    ("AWS_SECRET_ACCESS_KEY={}", f"/ab/{noise(36)}"),
    ("aws_secret_access_key = {}", TOKEN),
    ("AKIAQQQQQQQQ2222QQQQ,{}", TOKEN),
    ("DATADOG_KEY={}", HEX),
    ("TOKEN={}", PASSWORD),
    ("DB_PASSWORD={}", "mypassword"),
    ("password: {}", "Sup3r.S3cret"),
    ("password = {};", "hunter2"),
    ("password: |\n  {}\nuser: ann", PASSWORD),
    ('os.getenv("DB_PASSWORD", "{}")', PASSWORD),
    ("DB_\x1b[31mPASSWORD\x1b[m={}", PASSWORD),
    ('SECRET_KEY = "{}"', "django-insecure-8$k(2=x!q^z#w0v@h"),
    ('{{"password": "{}", "user": "ann"}}', PASSWORD),
    ('{{"password": "{}"}}', 'a\\"b\\\\9xKq2'),
    ('{{"client_secret":"{}"}}', TOKEN),
    ('{{"accessToken": "{}"}}', TOKEN),
    ('{{"token": "{}"}}', HEX),
    ("{{'api_key': '{}'}}", HEX),
    ('{{"name": "DB_PASSWORD", "value": "{}"}}', PASSWORD),
    ("- name: DB_PASSWORD\n  value: {}\n", PASSWORD),
    ("db:\n  password: {}\n  port: 5432", "swordfish"),
    ("db:\n  password: {} # rotate", PASSWORD),
    ("**Password:** `{}`", PASSWORD),
    ("<password>{}</password>", PASSWORD),
    ('os.environ["SERVICE_TOKEN"] = "{}"', TOKEN),
    ('connect(user="ann", password="{}")', PASSWORD),
    ("postgres://ann:{}@db.example:5432/shop", PASSWORD),
    ("postgres://ann:{}@db.example/shop", "p@ss%2Fw0rd"),
    ("postgres://ann:{}@db.example/shop", "password"),
    ("postgres://ann:{}@db.example/shop", "Kq3/zLp+8w"),
    ("redis://:{}@cache:6379", PASSWORD),
    ("https://{}@git.example/repo.git", TOKEN),
    ("https://api.example/v1?key={}&page=2", TOKEN),
    ("https://api.example/v1?a=1&access_token={}", TOKEN),
    ("https://store.example/blob?sv=2024&sig={}", TOKEN + "%3D"),
    ("Server=db;User Id=ann;Password={};Pooling=true", PASSWORD),
    ("AccountName=a;AccountKey={};EndpointSuffix=example", noise(86) + "=="),
    ("https://hooks.slack.com/services/T01/B02/{}", noise(24)),
    ("Authorization: Bearer {}", TOKEN),
    ("Authorization: Basic {}", "YW5uOnN3b3JkZmlzaA=="),
    ('{{"Authorization": "Token {}"}}', HEX),
    ("curl -H 'x-api-key: {}' localhost", HEX),
    ("Cookie: theme=dark; session={}", TOKEN),
    ("curl -s -u ann:{} localhost", PASSWORD),
    ("mysql -u root -p{} shop", PASSWORD),
    ("sshpass -p '{}' ssh host", PASSWORD),
    ("docker login -u ann -p {}", PASSWORD),
    ("deploy --password {} --fast", "swordfish"),
    ("deploy --api-key={}", HEX),
    ("['deploy', '--token', '{}']", TOKEN),
    ("machine host login ann password {}", PASSWORD),
    ("CREATE USER ann WITH PASSWORD '{}';", "swordfish"),
    ("The database password is {}.", PASSWORD),
    ("My API key is {}, keep it safe.", HEX),
    ("//registry.example/:_authToken={}", TOKEN),
    ("Use this{} from now on", "sk-" + "proj-" + noise(56)),
    ("TOKEN{}", "ghp" + "_" + noise(36)),
]

ORDINARY = [
    "password = get_password()",
    "password = os.environ['DB_PASSWORD']",
    "PASSWORD=os.getenv('X')",
    "connect(user=user, password=password, token=self.token)",
    "self.api_key = api_key",
    "client.apiKey = apiKey",
    "auth := &http.BasicAuth{Username: name}",
    "def login(password: str, token: Optional[str] = None): ...",
    "secret: SecretStr | None",
    "max_tokens=100, token_count: 12345678, tokens: 4096",
    "DB_PASSWORD=${DB_PASSWORD} API_KEY=$API_KEY TOKEN=<your token> SECRET=********",
    "OPENAI_API_KEY=your-api-key-here",
    "OPENAI_API_KEY=sk-...",
    'api_key = "sk-proj-..."',
    "PWD=/home/ann/project OLDPWD=/srv",
    "PRIVATE_KEY=~/.ssh/id_ed25519",
    '{"password": {"type": "string"}, "description": "The password of the account"}',
    '{"password": "The password to sign in with"}',
    "Wrong password: please try again later.",
    "Send it as a Bearer token, or use Basic authentication.",
    f'{{"id": "call_{noise(24)}", "signature": "{noise(200)}", "nextPageToken": "{TOKEN}", "key": "{HEX}"}}',
    f"commit {noise(40, '0123456789abcdef')} 123e4567-e89b-12d3-a456-426614174000 sha256:{HEX}{HEX}",
    f"data:image/png;base64,{noise(300)}/AIza{noise(35)}+{noise(300)}",
    "task-management-system-for-the-whole-team sk-learn-is-not-how-it-is-spelled hf_hub_download_with_many_retries",
    f"task-{HEX}{HEX} disk-{noise(21)} {noise(300)}-task-{noise(300)}",
    "https://example.com:8080/users/ann@example.com ssh://git@example.com/repo",
    "http://localhost:3000/@vite/client",
    f"-----BEGIN PUBLIC KEY-----\n{noise(64)}\n-----END PUBLIC KEY-----",
    "--- PASS: TestLogin2 (0.01s)",
    "mkdir -p build && docker run -p 8080:80 mysql",
]


def escapings(text):
    return [text, json.dumps(text, ensure_ascii=False), json.dumps(json.dumps(text))]


@pytest.mark.parametrize(("place", "secret"), [("before\n{}\nafter", key) for key in KEYS] + PLACES)
def test_a_secret_is_masked_however_it_is_escaped(place, secret):
    for depth, text in enumerate(escapings(place.format(secret))[: 1 if "\x1b" in place else 3]):
        masked = Masker().text(text)
        assert len(masked) == len(text)
        for _ in range(depth):
            masked = json.loads(masked)
        assert not leaks(masked[len(place.format("\0").partition("\0")[0]) :], secret, 4)
        assert masked.endswith(place.format("\0").partition("\0")[2])


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_stays(text):
    assert Masker().data(escapings(text)) == escapings(text)


@pytest.mark.parametrize(
    "text",
    [
        *escapings(PRIVATE_KEY),
        PRIVATE_KEY.replace("\n", "\r\n"),
        PRIVATE_KEY.replace("\n", " "),
        PRIVATE_KEY[:150],
        json.dumps({"private_key": PRIVATE_KEY}),
        "\n".join(f"{number:6}→{line}" for number, line in enumerate(PRIVATE_KEY.split("\n"))),
        "\n".join(f"keys/id_rsa:{line}" for line in PRIVATE_KEY.split("\n")),
    ],
)
def test_a_private_key_is_one_secret_and_keeps_its_lines(text):
    masker = Masker()
    masked = masker.text(text)
    assert not any(leaks(masked, line, 6) for line in KEY_LINES)
    assert (len(masked), masked.count("\n"), masker.count) == (len(text), text.count("\n"), 1)


def test_masks_are_not_masked_again():
    masked = Masker().data([place.format(secret) for place, secret in PLACES] + KEYS)
    again = Masker()
    assert (again.data(masked), again.count) == (masked, 0)
