from docs.detecting import prepare as prepare
