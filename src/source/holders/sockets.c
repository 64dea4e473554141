/* SPDX-License-Identifier: MIT */
/* Sockets, with what waits in their queues. */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sys/un.h>

#include "source/holders/classes.h"
#include "source/holders/paths.h"

/* The low bits of sock.sk_memcg are flags on the newest kernels. */
#define MEMCG_FLAGS UINT64_C(0x7)
/* The low half of skb_shared_info.dataref counts the packets that share the data. */
#define DATA_REFERENCES 0xffff
/* A fragment is a page, and then its length in the low half of a word. */
#define FRAGMENT_BYTES 16
#define MOST_IN_FLIGHT 253
#define IN_FLIGHT "descriptor in flight"

static int64_t counter(Reader *reader, uint64_t place)
{
	return MAX((int32_t)reader_number(reader, place, sizeof(int32_t)), 0);
}

static int64_t received_bytes(Reader *reader, uint64_t sock)
{
	return counter(reader, PLACE(reader, sock, sock, sk_backlog));
}

static int64_t unsent_bytes(Reader *reader, uint64_t sock)
{
	return counter(reader, PLACE(reader, sock, sock, sk_wmem_queued));
}

static bool is_internet(Reader *reader, uint64_t sock)
{
	uint64_t family = FIELD(reader, sock, sock_common, skc_family);

	return family == AF_INET || family == AF_INET6;
}

static bool is_tcp(Reader *reader, uint64_t sock)
{
	return is_internet(reader, sock) && FIELD(reader, sock, sock, sk_protocol) == IPPROTO_TCP;
}

const char *sockets_name(const struct walk *walk, uint64_t socket)
{
	Reader *reader = walk->reader;
	uint64_t sock = FIELD(reader, socket, socket, sk);

	switch (FIELD(reader, sock, sock_common, skc_family)) {
	case AF_UNIX:
		return "unix socket";
	case AF_NETLINK:
		return "netlink socket";
	case AF_PACKET:
		return "packet socket";
	default:
		if (is_tcp(reader, sock))
			return "tcp socket";
		return is_internet(reader, sock) &&
				       FIELD(reader, sock, sock, sk_protocol) == IPPROTO_UDP ?
			       "udp socket" :
			       "socket";
	}
}

static void append_address(GString *text, Reader *reader, uint64_t sock, bool of_peer)
{
	bool is_v6 = FIELD(reader, sock, sock_common, skc_family) == AF_INET6;
	uint64_t v4 = of_peer ? PLACE(reader, sock, sock_common, skc_daddr) :
				PLACE(reader, sock, sock_common, skc_rcv_saddr);
	uint64_t v6 = of_peer ? PLACE(reader, sock, sock_common, skc_v6_daddr) :
				PLACE(reader, sock, sock_common, skc_v6_rcv_saddr);
	unsigned int port = of_peer ? ntohs(FIELD(reader, sock, sock_common, skc_dport)) :
				      FIELD(reader, sock, sock_common, skc_num);
	char name[INET6_ADDRSTRLEN] = "";
	struct in6_addr address = { 0 };

	if (of_peer && !port)
		return;
	reader_copy(reader, is_v6 ? v6 : v4, &address,
		    is_v6 ? sizeof(address) : sizeof(struct in_addr));
	inet_ntop(is_v6 ? AF_INET6 : AF_INET, &address, name, sizeof(name));
	g_string_append_printf(text, "%s%s%s%s:%u", of_peer ? " to " : "", is_v6 ? "[" : "", name,
			       is_v6 ? "]" : "", port);
}

static void append_addresses(GString *text, const struct walk *walk, uint64_t sock)
{
	Reader *reader = walk->reader;
	size_t length = text->len;

	if (is_internet(reader, sock)) {
		append_address(text, reader, sock, false);
		append_address(text, reader, sock, true);
	} else if (FIELD(reader, sock, sock_common, skc_family) == AF_UNIX) {
		uint64_t name =
			PLACE(reader, FIELD(reader, sock, unix_sock, addr), unix_address, name);

		g_string_append(text, walk_name(walk, name + offsetof(struct sockaddr_un, sun_path),
						NAME_MAX));
	}
	if (text->len > length)
		g_string_append(text, ", ");
}

/* The amount is the bytes that wait to be read, or for a listener the connections that wait. */
static char *describe(struct walk *walk, const struct sighting *sighting)
{
	Reader *reader = walk->reader;
	uint64_t sock =
		FIELD(reader, FIELD(reader, sighting->address, file, private_data), socket, sk);
	uint64_t unsent = is_internet(reader, sock) ? unsent_bytes(reader, sock) : 0;
	GString *text = g_string_new(paths_descriptor(walk, sighting));

	if (walk->scan->request.details)
		append_addresses(text, walk, sock);
	if (FIELD(reader, sock, sock_common, skc_state) == TCP_LISTEN)
		g_string_append_printf(text, "%" G_GUINT64_FORMAT " connections not accepted",
				       sighting->amount);
	else if (unsent > sighting->amount)
		g_string_append_printf(text, "%s not sent: the peer is not reading",
				       walk_bytes_text(walk, unsent));
	else if (sighting->amount)
		g_string_append_printf(text, "%s received: this process is not reading",
				       walk_bytes_text(walk, sighting->amount));
	else
		g_string_append(text, "nothing queued");
	return g_string_free(text, FALSE);
}

/* Its cgroup is charged by the socket's own counters, and not for the packets one by one. */
static void hold_internet(struct thing *thing, uint64_t sock)
{
	struct payers *payers = thing->walk->scan->payers;
	Reader *reader = thing->walk->reader;
	const struct payer *payer =
		payers_of_memcg(payers, FIELD(reader, sock, sock, sk_memcg) & ~MEMCG_FLAGS);
	int64_t reserved =
		payer->cgroup ? counter(reader, PLACE(reader, sock, sock, sk_forward_alloc)) : 0;

	thing_claim_bytes(
		thing, payers_living(payers, payer),
		(double)(received_bytes(reader, sock) + unsent_bytes(reader, sock) + reserved));
}

static void hold_unaccepted(struct thing *thing, uint64_t sock)
{
	Reader *reader = thing->walk->reader;
	uint64_t queue = PLACE(reader, sock, inet_connection_sock, icsk_accept_queue);

	FOR_EACH_IN_CHAIN(reader, each, FIELD(reader, queue, request_sock_queue, rskq_accept_head),
			  request_sock, dl_next) {
		uint64_t child = FIELD(reader, each.link, request_sock, sk);

		thing_claim(thing, each.link);
		if (thing_claim(thing, child).payer)
			hold_internet(thing, child);
		thing->amount++;
	}
}

/* A socket in flight is not looked into for more, since it may be on its way to itself. */
static void hold_in_flight(struct thing *socket, uint64_t packet)
{
	Reader *reader = socket->walk->reader;
	uint64_t list = FIELD(reader, PLACE(reader, packet, sk_buff, cb), unix_skb_parms, fp);
	uint64_t count = MIN(FIELD(reader, list, scm_fp_list, count), MOST_IN_FLIGHT);

	if (!socket->walk->has_class[CLASS_IN_FLIGHT] || g_str_equal(socket->object, IN_FLIGHT) ||
	    !thing_claim(socket, list).payer)
		return;
	for (uint64_t i = 0; i < count; i++) {
		struct thing thing = thing_of(socket->walk, IN_FLIGHT, socket->share);

		files_hold(&thing, reader_pointer(reader, PLACE(reader, list, scm_fp_list, fp) +
								  i * sizeof(uint64_t)));
		thing.describe = NULL;
		thing_end(&thing);
	}
}

static void hold_packet(struct thing *thing, uint64_t packet)
{
	const struct walk *walk = thing->walk;
	Reader *reader = walk->reader;
	uint64_t page_size = walk->scan->target->page_size;
	uint64_t data = FIELD(reader, packet, sk_buff, head);
	uint64_t size = FIELD(reader, packet, sk_buff, end);
	uint64_t fragments = PLACE(reader, data + size, skb_shared_info, frags);
	uint64_t count = MIN(FIELD(reader, data + size, skb_shared_info, nr_frags),
			     MEMBER_OF(reader, skb_shared_info, frags).size / FRAGMENT_BYTES);
	double part =
		one_of(FIELD(reader, data + size, skb_shared_info, dataref) & DATA_REFERENCES);
	struct located found = locate(walk->scan, reader, data);

	thing_claim(thing, packet);
	/* Outside the slab, many packets may have pieces of one block. */
	if (found.cache)
		thing_claim_part(thing, data, part);
	else
		thing_claim_bytes(thing, found.payer, part * (double)size);
	for (uint64_t i = 0; i < count; i++, fragments += FRAGMENT_BYTES) {
		uint64_t length =
			reader_number(reader, fragments + sizeof(uint64_t), sizeof(uint32_t));

		found = locate(walk->scan, reader,
			       locate_contents(walk->scan, reader_pointer(reader, fragments)));
		if (found.payer && !found.cache)
			thing_claim_bytes(thing, found.payer,
					  part * (double)(found.references == 1 ?
								  found.bytes :
								  MIN(length, page_size * 8)));
	}
}

static void hold_queue(struct thing *thing, uint64_t sock)
{
	Reader *reader = thing->walk->reader;
	bool is_unix = FIELD(reader, sock, sock_common, skc_family) == AF_UNIX;
	bool listens = is_unix && FIELD(reader, sock, sock_common, skc_state) == TCP_LISTEN;
	uint64_t queue = PLACE(reader, sock, sock, sk_receive_queue);

	FOR_EACH_LINK(reader, each, queue) {
		hold_packet(thing, each.link);
		thing->amount += listens ? 1 : FIELD(reader, each.link, sk_buff, len);
		/* Each packet in a listener's queue stands for the socket of a new connection. */
		if (listens)
			thing_claim(thing, FIELD(reader, each.link, sk_buff, sk));
		else if (is_unix)
			hold_in_flight(thing, each.link);
	}
}

static char *describe_ring(struct walk *walk, const struct sighting *sighting)
{
	return g_strdup_printf("%sa ring of %s", paths_descriptor(walk, sighting),
			       walk_bytes_text(walk, sighting->amount));
}

static void hold_ring(struct thing *thing, uint64_t ring)
{
	const struct walk *walk = thing->walk;
	Reader *reader = walk->reader;
	uint64_t blocks = FIELD(reader, ring, packet_ring_buffer, pg_vec);
	uint64_t bytes = FIELD(reader, ring, packet_ring_buffer, pg_vec_len) *
			 FIELD(reader, ring, packet_ring_buffer, pg_vec_pages) *
			 walk->scan->target->page_size;

	if (!thing_claim(thing, blocks).payer)
		return;
	thing_claim_bytes(thing, locate(walk->scan, reader, reader_pointer(reader, blocks)).payer,
			  (double)bytes);
	thing->amount += bytes;
	thing->describe = describe_ring;
}

void sockets_hold(struct thing *thing, uint64_t file, uint64_t socket)
{
	Reader *reader = thing->walk->reader;
	uint64_t sock = FIELD(reader, socket, socket, sk);

	if (!sock || FIELD(reader, sock, sock, sk_socket) != socket)
		return;
	thing->describe = describe;
	thing_claim(thing, sock);
	thing_claim(thing, FIELD(reader, sock, sock, sk_security));
	if (is_tcp(reader, sock) && FIELD(reader, sock, sock_common, skc_state) == TCP_LISTEN) {
		hold_unaccepted(thing, sock);
	} else if (is_internet(reader, sock)) {
		hold_internet(thing, sock);
		thing->amount = received_bytes(reader, sock);
	} else {
		hold_queue(thing, sock);
	}
	if (FIELD(reader, sock, sock_common, skc_family) == AF_PACKET &&
	    thing->walk->has_class[CLASS_PACKET_RINGS]) {
		hold_ring(thing, PLACE(reader, sock, packet_sock, rx_ring));
		hold_ring(thing, PLACE(reader, sock, packet_sock, tx_ring));
	}
}
