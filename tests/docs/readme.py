from docs.training import prepare as prepare
