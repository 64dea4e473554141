/* SPDX-License-Identifier: MIT */
/* Binds the enabled decoders to one kernel's tracepoint formats, and runs them on its records. */
#pragma once

#include "decode/decoders.h"
#include "decode/fields.h"
#include "model/gfp_masks.h"
#include "model/sink.h"

struct binding {
	const struct decoder *decoder;
	const struct kmem_tracepoint *tracepoint;
	uint16_t tracepoint_id;
	uint16_t type; /* what shapes call it */
	uint32_t n_fields;
	uint64_t present; /* a bit for each of them */
	uint64_t extent;  /* the greatest of theirs */
	/* What a decoder starts from. GCC would clear one with "rep stos", at 10 ns a time. */
	struct kmem_event blank;
	struct field fields[KMEM_MAX_FIELDS];
};

typedef struct bindings {
	GArray *all;	  /* of struct binding */
	GPtrArray *notes; /* that describe them */
	uint64_t page_size;
	struct gfp_masks gfp;
} Bindings;

/* The text of a format file, which the caller frees, or NULL if there is no such tracepoint. */
typedef char *(*format_reader)(const char *tracepoint, void *data);

struct binding_target {
	format_reader read_format;
	void *data;
	uint64_t page_size;
	/* A file has only the tracepoints that were recorded: make do with those, and warn. */
	bool partial;
};

/* @decoders must outlive the result. */
Bindings *bindings_new(const Decoders *decoders, const struct binding_target *target,
		       GError **error);
void bindings_free(Bindings *bindings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Bindings, bindings_free)

/* Whether @target has all that @decoder needs, enabled or not. */
bool binding_probe(const struct decoder *decoder, const struct binding_target *target,
		   GError **error);

/* Defines the domains, event types and flag names. */
void bindings_describe(const Bindings *bindings, struct sink *sink);

/* The mask of the GFP flag @name, or 0. */
uint64_t bindings_gfp_flag(const Bindings *bindings, const char *name);

/* What a decoder's record really is. */
struct bound_record {
	struct kmem_record public;
	const struct binding *binding;
	struct cursor *bytes;
};

const char *bound_record_text(const struct kmem_record *record, unsigned int field);

/* Thread-safe. Sets @record->failed if the record is too short for its format. */
static inline __attribute__((always_inline)) enum kmem_kind
binding_decode(const struct binding *binding, uint64_t page_size, struct cursor *record,
	       struct kmem_event *event)
{
	uint64_t numbers[KMEM_MAX_FIELDS];
	const struct bound_record bound = {
		{ sizeof(struct kmem_record), page_size, binding->present, binding->n_fields,
		  numbers, bound_record_text },
		binding,
		record,
	};
	enum kmem_kind kind;

	if (!fields_read_numbers(binding->fields, binding->n_fields, binding->extent, record,
				 numbers))
		return KMEM_IGNORE;
	*event = binding->blank;
	kind = binding->tracepoint->decode(&bound.public, event);
	if (event->charge > KMEM_CHARGE_BY_GFP)
		event->charge = KMEM_CHARGE_UNKNOWN;
	return record->failed || kind > KMEM_OTHER ? KMEM_IGNORE : kind;
}
