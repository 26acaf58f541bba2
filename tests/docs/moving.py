from docs.cascades import prepare as prepare
