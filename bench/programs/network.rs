//! smoltcp on an Ethernet port that is wired to itself: ARP, a TCP transfer that loses a frame, and UDP.
#![no_std]
#![no_main]

use corpus::{opaque, opaque_int, report};
use heapless::{Deque, Vec};
use smoltcp::iface::{Config, Interface, SocketSet, SocketStorage};
use smoltcp::phy::{Device, DeviceCapabilities, RxToken, TxToken};
use smoltcp::socket::{tcp, udp};
use smoltcp::time::Instant;
use smoltcp::wire::{EthernetAddress, IpAddress, IpCidr};

type Frame = Vec<u8, 256>;

#[derive(Default)]
struct Port {
    frames: Deque<Frame, 8>,
    sent: i32,
}

struct Received(Frame);

impl RxToken for Received {
    fn consume<R, F: FnOnce(&[u8]) -> R>(self, read: F) -> R {
        read(opaque(&self.0))
    }
}

impl TxToken for &mut Port {
    fn consume<R, F: FnOnce(&mut [u8]) -> R>(self, length: usize, fill: F) -> R {
        let mut frame = Frame::new();
        frame.resize(length, 0).unwrap();
        let result = fill(&mut frame);
        report(&frame);
        self.sent += 1;
        if self.sent != opaque_int(9) {
            self.frames.push_back(frame).ok();
        }
        result
    }
}

impl Device for Port {
    type RxToken<'a> = Received;
    type TxToken<'a> = &'a mut Port;

    fn receive(&mut self, _: Instant) -> Option<(Received, &mut Port)> {
        Some((Received(self.frames.pop_front()?), self))
    }

    fn transmit(&mut self, _: Instant) -> Option<&mut Port> {
        (!self.frames.is_full()).then_some(self)
    }

    fn capabilities(&self) -> DeviceCapabilities {
        let mut capabilities = DeviceCapabilities::default();
        capabilities.max_transmission_unit = 256;
        capabilities
    }
}

#[unsafe(no_mangle)]
extern "C" fn main() -> i32 {
    let address = IpAddress::v4(10, 0, 0, opaque_int(1) as u8);
    let mut port = Port::default();
    let config = Config::new(EthernetAddress([2, 0, 0, 0, 0, 1]).into());
    let mut interface = Interface::new(config, &mut port, Instant::ZERO);
    interface.update_ip_addrs(|addresses| addresses.push(IpCidr::new(address, 24)).unwrap());

    let [a, b, c, d, e, f] = &mut [[0; 512]; 6];
    let [rx_packets, tx_packets] = &mut [[udp::PacketMetadata::EMPTY; 2]; 2];
    let mut storage = [SocketStorage::EMPTY; 3];
    let mut sockets = SocketSet::new(&mut storage[..]);
    let server = sockets.add(tcp::Socket::new(tcp::SocketBuffer::new(&mut a[..]), tcp::SocketBuffer::new(&mut b[..])));
    let client = sockets.add(tcp::Socket::new(tcp::SocketBuffer::new(&mut c[..]), tcp::SocketBuffer::new(&mut d[..])));
    let beacon = sockets.add(udp::Socket::new(
        udp::PacketBuffer::new(&mut rx_packets[..], &mut e[..]),
        udp::PacketBuffer::new(&mut tx_packets[..], &mut f[..]),
    ));
    sockets.get_mut::<tcp::Socket>(server).listen(80).unwrap();
    sockets.get_mut::<tcp::Socket>(client).connect(interface.context(), (address, 80), 50_000).unwrap();
    sockets.get_mut::<udp::Socket>(beacon).bind(7).unwrap();

    let mut received = 0;
    for tick in 0..opaque_int(120) {
        interface.poll(Instant::from_millis(tick * 50), &mut port, &mut sockets);
        let socket = sockets.get_mut::<tcp::Socket>(client);
        if tick == 80 {
            socket.close();
        } else if socket.can_send() && tick % 4 == 0 {
            socket.send_slice(opaque(b"GET /status HTTP/1.1\r\nHost: sensor\r\n\r\n")).ok();
        }
        let socket = sockets.get_mut::<tcp::Socket>(server);
        let mut buffer = [0; 64];
        match socket.recv_slice(&mut buffer) {
            Ok(length) => received += length,
            Err(tcp::RecvError::Finished) => socket.close(),
            Err(_) => {}
        }
        let socket = sockets.get_mut::<udp::Socket>(beacon);
        if let Ok((bytes, _)) = socket.recv() {
            report(bytes);
        }
        if tick % 30 == 20 {
            socket.send_slice(&received.to_be_bytes(), (address, 7)).ok();
        }
    }
    i32::from(received == 0)
}
