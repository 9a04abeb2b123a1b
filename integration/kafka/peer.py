"""Write and read records with kafka-python, as a JSON list on stdin or stdout.

    peer.py BROKERS TOPIC write COMPRESSION
    peer.py BROKERS TOPIC read COUNT

A record has `partition`, `timestamp`, `key`, `value` and `headers`. Each byte of a key
or a value is one character.
"""

import itertools
import json
import sys

from kafka import KafkaConsumer, KafkaProducer, TopicPartition

API_VERSION = (2, 1, 0)


def to_bytes(text: str | None) -> bytes | None:
    """Turn each character into one byte."""
    return None if text is None else text.encode("latin-1")


def to_text(raw: bytes | None) -> str | None:
    """Turn each byte into one character."""
    return None if raw is None else raw.decode("latin-1")


def write(brokers: list[str], topic: str, compression: str) -> None:
    """Send the records on stdin one by one, so that they keep their order."""
    producer = KafkaProducer(
        bootstrap_servers=brokers,
        api_version=API_VERSION,
        compression_type=None if compression == "none" else compression,
    )
    for record in json.load(sys.stdin):
        producer.send(
            topic,
            partition=record.get("partition"),
            timestamp_ms=record.get("timestamp"),
            key=to_bytes(record.get("key")),
            value=to_bytes(record.get("value")),
            headers=[
                (name, to_bytes(value)) for name, value in record.get("headers", [])
            ],
        ).get(timeout=60)


def read(brokers: list[str], topic: str, count: int) -> None:
    """Print the first records of the topic, sorted by partition."""
    consumer = KafkaConsumer(
        bootstrap_servers=brokers,
        api_version=API_VERSION,
        consumer_timeout_ms=60_000,
    )
    partitions = [
        TopicPartition(topic, each) for each in consumer.partitions_for_topic(topic)
    ]
    consumer.assign(partitions)
    for partition in partitions:
        consumer.seek(partition, 0)
    records = [
        {
            "partition": record.partition,
            "timestamp": record.timestamp,
            "key": to_text(record.key),
            "value": to_text(record.value),
            "headers": [(name, to_text(value)) for name, value in record.headers],
        }
        for record in itertools.islice(consumer, count)
    ]
    json.dump(sorted(records, key=lambda record: record["partition"]), sys.stdout)


if __name__ == "__main__":
    _, addresses, name, verb, argument = sys.argv
    if verb == "write":
        write(addresses.split(","), name, argument)
    else:
        read(addresses.split(","), name, int(argument))
