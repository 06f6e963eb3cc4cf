# A team's server. Give each identity in lore.json its "public_key", then run `openlore` here.
docs: ./docs
auth_file: ./lore.json
readonly: false
