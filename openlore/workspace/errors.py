"""Why an operation was refused. The text is for whoever asked; `status` suggests an HTTP one."""


class Refusal(Exception):
    status = 400


class Unauthenticated(Refusal):
    status = 401


class Forbidden(Refusal):
    status = 403


class Missing(Refusal):
    """Also for what exists, but belongs to somebody else."""

    status = 404


class Clash(Refusal):
    status = 409


class Spent(Refusal):
    """Expired, or used already."""

    status = 410
