import pytest

from openlore.base.redaction import MARK, mask_likely_secrets, mask_secrets, without_passwords

SECRET = "Zq8x" + "7Lp2"


@pytest.mark.parametrize(
    "text",
    [
        "export DB_PASSWORD={}",
        "aws_secret_access_key = {}",
        '{{"client_secret": "a {} b"}}',
        '{{\\"apiKey\\":\\"{}\\"}}',
        "password: '{}'",
        "SECRET_KEY_BASE={}",
        "the password is {} for now",
        "Authorization: Basic {}",
        "curl -H 'X-Api-Key: {}'",
        "curl -u ada:{} localhost",
        "Cookie: sid={}; x=1",
        "https://ada:p@{}@host/path",
        "redis://:{}@host",
        "https://host/?access_token={}&x=1",
        "login --password {}",
        "mysql -u root -p{}",
        "use Bearer {}",
        "sk-ant-api03-{0}{0}",
        "xoxb-123456789-{}",
        "eyJhbGciOi.eyJzdWIiOi.{}",
        "-----BEGIN OPENSSH PRIVATE KEY-----\nabc\n{}\n-----END OPENSSH PRIVATE KEY-----",
        "-----BEGIN RSA PRIVATE KEY-----\n{} cut off",
        "postgres://app:{}@db/app",
        "amqps://app:a/{}@mq/",
        "git clone https://{0}{0}{0}@host/a.git",
        "deploy --client-secret {}",
        "glpat-{0}{0}",
        "dssh_{0}",
        "pasted {0}aB3dE9fG{0}h1J2k3L4m",
    ],
)
def test_secrets_are_removed(text):
    cleaned = mask_likely_secrets(text.format(SECRET))
    assert SECRET not in cleaned and MARK in cleaned
    if not text.startswith("pasted"):
        assert SECRET not in mask_secrets(text.format(SECRET))


@pytest.mark.parametrize(
    "text",
    [
        "The token expires after 15 minutes; the password is hashed with argon2.",
        "See src/openlore/knowledge/dashboard/templates/knowledge_entry2.html",
        "bug:token:expiry and AbstractSingletonProxyFactoryBean2Configuration",
        "Bearer authentication uses https://host:8443/a@b and a task-runner-configuration-file",
        "Token: expires after an hour. Authorization: only admins may deploy.",
        "Send `Authorization: Bearer <token>`, and set API_KEY=$API_KEY or password: ${DB_PASS}",
        "Use postgres://user:password@host/db, token = get_token() and primary_key=True",
        "secret = os.environ['X'], password=process.env.DB_PASSWORD, api_key: YOUR_API_KEY",
        "Fixed in commit 9fceb02d0ae598e95dc970b74767f19372d61af8.",
        "https://github.com/acme/shop/commit/9fceb02d0ae598e95dc970b74767f19372d61af8",
        "The tenant is 3f2504e0-4f89-11d3-9a0c-0305e82c3301, see bug:token:oauth2",
        "See db/migrations/2024_01_15_120000_add_v2_id and run mysql -u root -p shop",
    ],
)
def test_ordinary_text_is_kept(text):
    assert mask_likely_secrets(text) == text


def test_the_value_of_a_secret_variable_is_removed_wherever_it_stands(monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "correct horse")
    assert mask_likely_secrets("I typed correct horse twice") == f"I typed {MARK} twice"


@pytest.mark.parametrize(
    "text",
    [
        "key:SHA256:nThbg6kXUpJWGl7E1IGOCspRomTxdCARLviKw6E5SY8",
        "token:5f1c09ab3d7e",
        "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
        "grep -rn password /docs",
    ],
)
def test_logs_keep_hashes_fingerprints_and_ids(text):
    assert mask_secrets(text) == text


def test_logs_lose_an_aws_key_and_plain_word_passwords():
    text = (
        "echo AKIA" + "IOSFODNN7EXAMPLE ftp://u:swordfish@h --password swordfish\npassword: hunter"
    )
    assert mask_secrets(text) == f"echo {MARK} ftp://u:{MARK}@h --password {MARK}\npassword: {MARK}"


def test_urls_are_shown_without_passwords():
    text = "https://tok@h/a ssh://git:pw@h/a ssh://git@h:22/a"
    assert without_passwords(text) == "https://h/a ssh://git@h/a ssh://git@h:22/a"
