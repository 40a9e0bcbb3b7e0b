"""The `github` and `web` sections of the settings."""

from pydantic import Field, SecretStr

from config.value import Value


class GitHubSettings(Value):
    token: SecretStr | None = Field(None, description="A personal access token.")
    webhook_secret: SecretStr | None = Field(None, description="Turns the webhook on.")
    api_url: str = Field("https://api.github.com", description="For GitHub Enterprise Server.")


class WebSettings(Value):
    listen: str = Field("127.0.0.1:8470", description="The address of the webhook.")
