"""A value that looks like a secret is masked close after a telling name, in any syntax."""

import json

import pytest

from sessions.masking import Masker
from tests.support.secrets import leaks, noise

PASSWORD_FORMS = [
    "define('DB_PASSWORD', '§');",
    'source.setPassword("§");',
    'private static final String PASSWORD = "§";',
    'var password string = "§"',
    'let password: &\'static str = "§";',
    'char password[] = "§";',
    '#define WIFI_PASSWORD "§"',
    'password: Optional[str] = "§"',
    'password = SecretStr("§")',
    'password <- "§"',
    '(def db-password "§")',
    'props.put("password", "§");',
    'config.set(:password, "§")',
    '<add key="SmtpPassword" value="§" />',
    '<entry key="db.password">§</entry>',
    "<password><![CDATA[§]]></password>",
    "<key>Password</key>\n<string>§</string>",
    "<tr><td>Password</td><td>§</td></tr>",
    '<input type="password" value="§">',
    '{"Name": "/shop/db/password", "Type": "SecureString", "Value": "§"}',
    '{"ParameterKey": "DBPassword", "ParameterValue": "§"}',
    '{"key": "db_password", "val": "§"}',
    '{"root_password": {"sensitive": true, "value": "§"}}',
    '{"secretValue": "§"}',
    '{"passwords": ["§"]}',
    'variable "db_password" {\n  type = string\n  default = "§"\n}',
    "ParameterKey=DBPassword,ParameterValue=§",
    "| DB_PASSWORD | § |",
    "Password\t§",
    "password    §",
    "Password:\n§",
    "ROOT_PW=§",
    "requirepass §",
    "rootpw §",
    "ENV DB_PASSWORD §",
    "set -x DB_PASSWORD §",
    "keytool -list -storepass §",
    "tool --db-pass § --fast",
    "gh secret set DB_PASSWORD --body §",
    "kubectl create secret generic db --from-literal=password=§",
    '$password = ConvertTo-SecureString "§" -AsPlainText',
    "openssl pkcs12 -export -passout pass:§",
    "htpasswd -b users ann §",
    "ldapsearch -D cn=admin -w § -b dc=shop",
    "sqlcmd -S db -U sa -P §",
    "shop:§@tcp(db:3306)/orders",
    "ann:§@db.internal:5432/orders",
    "jdbc:oracle:thin:ann/§@db:1521/orders",
    'requests.get(url, auth=("ann", "§"))',
    'smtp.login("ann@shop.example", "§")',
    "The password has been changed to § for now.",
    "The password for the staging database is §.",
    "pw: §",
    "user,password,role\nann,§,admin\nbob,none,guest",
    "user,password\nann,password\nbob,password1\neve,§",
    "user;password\nann;§",
    "id\tuser\tpassword\tcreated\n1\tann\t§\t2024-01-01",
    "| user | password | role |\n|---|---|---|\n| bob | - | guest |\n| ann | § | admin |",
    "+----+----------+\n| id | password |\n+----+----------+\n|  1 | § |\n+----+----------+",
    " id | password | role\n----+----------+-----\n  1 | § | admin",
    "│ user │ password │ role │\n├──────┼──────────┼──────┤\n│ ann │ § │ admin │",
    "USER   PASSWORD   ROLE\nann    §   admin",
    "INSERT INTO users (name, password, role) VALUES ('bob', NULL, 'guest'), ('ann', '§', 'admin');",
    '{"columns": ["user", "password"], "rows": [["ann", "§"]]}',
    "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\ndata:\n  dsn: §\n",
    "apiVersion: v1\ndata:\n  user: YW5u\n  dsn: §\nkind: Secret\n",
    '{"apiVersion": "v1", "data": {"dsn": "§"}, "kind": "Secret"}',
    'DriverManager.getConnection(url, "app", "§");',
    "mosquitto_pub -u ann -P § -t orders",
    "echo § | docker login -u ann --password-stdin",
    "net user ann § /add",
    "db.internal:5432:shop:ann:§",
    "Login: ann / §",
    "Generated password for user elastic: §",
    'page.getByLabel("Password").fill("§")',
    "Passwort: §",
    "数据库的登录密码：§",
]
KEY_FORMS = [
    'const apiKey: string = "§";',
    'const API_KEY: &str = "§";',
    'headers.Add("X-Api-Key", "§")',
    "[('x-api-key', '§')]",
    "{b'x-api-key': b'§'}",
    '{"api_keys": ["first-one", "§"]}',
    "api_keys:\n  - Zq81Lm2Kd93Ht65Vb04Nc\n  - §",
    "aws configure set aws_secret_access_key §",
    "Here is my API key: §",
    "Use this token for the staging cluster: §",
    "Your new access token (keep it safe):\n\n    §",
    "I rotated the API key, the new one is §.",
    "my PAT is §",
    "Key                Value\n---                -----\ntoken              §",
    "name,api_key,created\nci,§,2024-01-01",
    "ngrok config add-authtoken §",
    "vault login token=§",
    'client = Client(credentials=StaticKey("§"))',
    '{"value": "§", "name": "API_KEY"}',
    "§ is my API key",
    "The key is §",
    "secrets:\n  stripe: §",
    "curl -u §: https://api.example/v1/charges",
]
CHOSEN = ["Summer2024!", "tr0ub4dor3x", "S3cr3t-Horse"]
GENERATED = [
    noise(24),
    noise(32, "0123456789abcdef"),
    noise(30, "abcdefghijklmnopqrstuvwxyz0123456789"),
    noise(43) + "=",
]

ORDINARY = [
    "The password must have 8 characters, and is hashed with argon2id or sha256.",
    f"Fix the token refresh, in commit {noise(40, '0123456789abcdef')}",
    f"{noise(7, '0123456789abcdef')} Rotate the API key\n{noise(7, '0123456789abcdef', 1)} Mask the password",
    f'{{"token_id": "{noise(24)}", "secret_name": "{noise(24)}", "password_hash": "{noise(40)}"}}',
    f'{{"api_key": null, "request_id": "{noise(24)}"}}',
    f'{{"input_tokens": 5, "ref": "{noise(24)}"}}',
    "src/auth/token.py:120: def refreshAccessTokenIfExpired2(self):",
    "    --- PASS: TestIsDeadlineError/gateway_504 (0.00s)",
    f"Original token count: 11\nOutput:\n{noise(40, '0123456789abcdef')}",
    "connect(\n    password,\n    stacklevel=2,\n    utils.DeprecatedIn40,\n)",
    "def sign(private_key: Ed25519PrivateKey): ...",
    "arn:aws:secretsmanager:eu-west-1:123456789012:secret:OrdersDb-a1b2c3",
    "docker run -u ann -p 8080:80 shop",
    f"tool_final_result_{noise(24)} cache-{noise(40, '0123456789abcdef')}",
    "password1 = request.form.password2",
    "The token expires at 2025-01-01T10:00:00Z; see docs/auth/tokens-v2.md",
    "All tests pass in 12.5s on python3.11",
    "user,password,role\nann,,admin\nbob,required,guest",
    "apiVersion: v1\nkind: ConfigMap\ndata:\n  level: debug\n---\napiVersion: v1\nkind: Secret\n",
    f"image: shop:v1.2@sha256:{noise(64, '0123456789abcdef')} mailto:ann1984@shop.example",
    f"call_{noise(32)} toolu_{noise(32)} chatcmpl-{noise(32)} fc_{noise(48, '0123456789abcdef')}",
]


def escapings(text):
    return [text, json.dumps({"output": text}, ensure_ascii=False)]


@pytest.mark.parametrize("form", PASSWORD_FORMS + KEY_FORMS)
def test_a_secret_near_its_name_is_masked_and_the_name_is_not(form):
    for secret in GENERATED + (CHOSEN if form in PASSWORD_FORMS else []):
        for text in escapings(form.replace("§", secret)):
            masked = Masker().text(text)
            assert not leaks(masked, secret, 5), masked
            assert masked[:8] == text[:8] or form.index("§") < 8


@pytest.mark.parametrize("label", ["acme_", "acme_live_", "zz-", "tok_v2_", "ACME-"])
def test_a_key_of_an_unknown_vendor_is_masked_alone(label):
    assert not leaks(Masker().text(f"Try {label}{noise(40)} next."), noise(40))


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_near_a_telling_word_stays(text):
    assert Masker().data(escapings(text)) == escapings(text)
