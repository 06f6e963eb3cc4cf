"""The HTTP inbox: uploads from webhooks and scripts, and the tokens that allow them."""
