"""An asyncua server that only reads, and only for those who are admitted."""

import logging
import socket
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from asyncua import Server, ua
from asyncua.common.utils import ServiceError
from asyncua.server.internal_server import InternalServer
from asyncua.server.internal_session import InternalSession

from daemon.config.opcua import OpcuaSettings
from daemon.config.settings import Config
from daemon.quality.gate import Gate
from daemon.quality.parts.queries import Asked
from daemon.runtime import garbage
from daemon.sinks.opcua import certificates
from daemon.sinks.opcua.nodes import GATE_FIELDS, NAMESPACE, Nodes
from daemon.sinks.opcua.pairing import Pairing
from pipeline import __version__

_ENCRYPTED = [
    ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt,
    ua.SecurityPolicyType.Aes128Sha256RsaOaep_SignAndEncrypt,
    ua.SecurityPolicyType.Aes256Sha256RsaPss_SignAndEncrypt,
]
_MOST_CLIENTS = 100  # `select` fails beyond 512 on Windows
_LARGEST = 4_000_000  # bytes in a message
_FASTEST = 10.0  # ms between notifications; at 0, asyncua would send no keep-alives


async def start(
    settings: OpcuaSettings, config: Config, answer: Callable[[Asked], Gate]
) -> tuple[Server, Nodes]:
    """Raises OSError and UserError."""
    # It logs each fault of a client as an error of its own.
    logging.getLogger("asyncua").setLevel(logging.CRITICAL)
    # A port in use should show before a second has gone into the standard's nodes.
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    socket.create_server((settings.host, settings.port), family=family).close()
    folder, name = config.state_dir / "opcua", f"surfwatch {config.station}"
    own = certificates.own(folder, config.station, settings.host)
    inner = _Server(certificates.Admission(folder, anyone=settings.admits_anyone))
    inner.certificate, inner.private_key, inner.max_connections = own.certificate, own.key, _MOST_CLIENTS
    # With longer queues a client would get each variable's past in a row, and pair them wrongly.
    inner.max_monitored_item_queue_size = 1
    server = Server(inner)
    server.limits = replace(server.limits, max_message_size=_LARGEST)
    server.application_type, server.product_uri = ua.ApplicationType.Server, NAMESPACE
    server.set_server_name(name)
    server.set_endpoint(settings.url)
    server.set_identity_tokens([ua.AnonymousIdentityToken])
    server.set_security_policy(_ENCRYPTED + [ua.SecurityPolicyType.NoSecurity] * settings.admits_anyone)
    await server.init()
    await server.set_application_uri(own.uri)
    await server.set_build_info(NAMESPACE, "surfwatch", "surfwatch", __version__, "", datetime.now(UTC))
    nodes = Nodes(server, answer)
    await nodes.build(config)
    garbage.set_aside()
    await server.start()
    return server, nodes


async def stop(server: Server) -> None:
    """A subscriber keeps the last values that it got, so the closed gate cannot wait for its interval."""
    for subscription in list(server.iserver.subscription_service.subscriptions.values()):
        await subscription.publish_results()
    await server.stop()


class _Session(InternalSession):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._pairing = Pairing()

    async def read(self, params: ua.ReadParameters) -> list[ua.DataValue]:
        values = await super().read(params)
        fields = [
            GATE_FIELDS.get(node.NodeId) if node.AttributeId == ua.AttributeIds.Value else None
            for node in params.NodesToRead
        ]
        if asked := set(filter(None, fields)):
            held: Callable[[ua.NodeId], Any] = self.iserver.read_attribute_value
            told = self._pairing.tell(
                {field: held(id).Value.Value for id, field in GATE_FIELDS.items()}, asked
            )
            for index, field in enumerate(fields):
                if field and (value := values[index].Value) and value.Value is not None:
                    values[index] = replace(values[index], Value=ua.Variant(told[field], value.VariantType))
        return values

    async def write(self, params: ua.WriteParameters) -> list[ua.StatusCode]:
        """Some of the standard's own nodes could be written."""
        return [ua.StatusCode("BadNotWritable") for _ in params.NodesToWrite]

    async def create_subscription(
        self, params: ua.CreateSubscriptionParameters, *arguments: Any, **options: Any
    ) -> ua.CreateSubscriptionResult:
        _revise(params)
        return await super().create_subscription(params, *arguments, **options)

    def modify_subscription(self, params: ua.ModifySubscriptionParameters) -> ua.ModifySubscriptionResult:
        _revise(params)
        return super().modify_subscription(params)

    async def transfer_subscriptions(
        self, params: ua.TransferSubscriptionsParameters, *_: Any, **__: Any
    ) -> list[ua.TransferResult]:
        """It would bring its old messages along. A client that is refused makes a new one."""
        return [ua.TransferResult(ua.StatusCode("BadSubscriptionIdInvalid")) for _ in params.SubscriptionIds]

    async def modify_monitored_items(self, params: ua.ModifyMonitoredItemsParameters) -> list:
        """asyncua limits a queue only when it is made."""
        for item in params.ItemsToModify:
            item.RequestedParameters.QueueSize = 1
        return await super().modify_monitored_items(params)


def _revise(params: ua.CreateSubscriptionParameters | ua.ModifySubscriptionParameters) -> None:
    """A change is sent whole. Between two pieces the gate could move on, and a serial overtake its `ship`."""
    params.MaxNotificationsPerPublish = ua.UInt32(0)
    params.RequestedPublishingInterval = ua.Double(max(_FASTEST, params.RequestedPublishingInterval))


class _Server(InternalServer):
    def create_session(self, name: str, *arguments: Any, **options: Any) -> InternalSession:
        return _Session(self, self.aspace, self.subscription_service, name, *arguments, **options)

    def lookup_external_session(self, auth_token: ua.NodeId) -> None:
        """No session moves to a new connection, which asyncua would allow before it has checked that one."""

    def register_server(self, *arguments: Any, **options: Any) -> None:
        """This needs no session, so anyone could list a server here."""
        raise ServiceError(ua.StatusCodes.BadServiceUnsupported)
