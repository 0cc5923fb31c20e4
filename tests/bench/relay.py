"""Runs in the site: many addresses that each lead to a node's sshd, 25 ms late in each direction."""

import asyncio
import sys

PORT, DELAY = 2200, 0.025


async def pump(reader, writer):
    loop = asyncio.get_running_loop()
    while data := await reader.read(1 << 16):
        loop.call_later(DELAY, writer.write, data)
    loop.call_later(DELAY, writer.close)


async def relay(reader, writer):
    number = int(writer.get_extra_info("sockname")[0].rpartition(".")[2])
    nodes = sys.argv[1:]
    far_reader, far_writer = await asyncio.open_connection(nodes[number % len(nodes)], 22)
    await asyncio.gather(pump(reader, far_writer), pump(far_reader, writer), return_exceptions=True)


async def main():
    await (await asyncio.start_server(relay, "0.0.0.0", PORT)).serve_forever()


asyncio.run(main())
