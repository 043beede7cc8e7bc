"""Presence, events, state and health over MQTT. Needs the mqtt extra."""
