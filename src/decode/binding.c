/* SPDX-License-Identifier: MIT */
#include "decode/binding.h"

#include "base/error.h"
#include "decode/gfp.h"

const char *bound_record_text(const struct kmem_record *record, unsigned int field)
{
	const struct bound_record *bound = (const struct bound_record *)record;

	return field < record->n_fields ? field_text(&bound->binding->fields[field], bound->bytes) :
					  NULL;
}

static bool bind_fields(struct binding *binding, const char *format, GError **error)
{
	const struct kmem_tracepoint *tracepoint = binding->tracepoint;
	g_autoptr(FieldList) fields = field_list_parse(tracepoint->name, format, error);

	if (!fields)
		return false;
	binding->tracepoint_id = field_list_id(fields);
	for (const char *const *name = tracepoint->fields; name && *name; name++) {
		bool optional = **name == '?';
		struct field field = field_list_find(fields, *name + optional);

		if (field.kind == FIELD_ABSENT && !optional)
			return fail(error,
				    "the decoder %s needs the field '%s', which %s lacks\n"
				    "The tracepoint's format file in tracefs lists its fields.",
				    binding->decoder->plugin.name, *name, tracepoint->name);
		binding->present |= (uint64_t)(field.kind != FIELD_ABSENT) << binding->n_fields;
		binding->extent = MAX(binding->extent, field_extent(&field));
		binding->fields[binding->n_fields++] = field;
	}
	return true;
}

static void add_note(Bindings *bindings, const struct note *note)
{
	g_ptr_array_add(bindings->notes, note_copy(note));
}

static char *join(const char *const *strings)
{
	return strings ? g_strjoinv(",", (char **)strings) : NULL;
}

static void learn_gfp_names(Bindings *bindings, const char *format)
{
	g_autoptr(GPtrArray) flags = gfp_parse_names(format);

	for (unsigned int i = 0; i < flags->len; i++) {
		const struct note *flag = flags->pdata[i];

		add_note(bindings, flag);
		gfp_masks_learn(&bindings->gfp, flag->gfp_flag.name, flag->gfp_flag.mask);
	}
}

static void describe_domain(Bindings *bindings, const struct kmem_plugin *plugin,
			    unsigned int domain, unsigned int first_binding)
{
	g_autofree char *attributes = join(plugin->attributes);
	g_autofree char *skip_frames = join(plugin->skip_frames);
	bool paired = plugin->flags & KMEM_PLUGIN_PAIRED;
	bool declares_frees = false;
	bool has_frees = false;

	for (const struct kmem_tracepoint *point = plugin->tracepoints; point->name; point++)
		declares_frees |= (point->flags & KMEM_TRACEPOINT_FREES) != 0;
	for (unsigned int i = first_binding; i < bindings->all->len; i++)
		has_frees |= (g_array_index(bindings->all, struct binding, i).tracepoint->flags &
			      KMEM_TRACEPOINT_FREES) != 0;
	add_note(bindings, NOTE(NOTE_DOMAIN, domain, domain, paired && has_frees == declares_frees,
				plugin->domain, attributes, skip_frames, plugin->flags));
	for (unsigned int i = first_binding; i < bindings->all->len; i++)
		add_note(bindings,
			 NOTE(NOTE_EVENT_TYPE, event_type, i, domain,
			      g_array_index(bindings->all, struct binding, i).tracepoint->name));
}

static bool bind_decoder(Bindings *bindings, const struct decoder *decoder, unsigned int domain,
			 const struct binding_target *target, GError **error)
{
	const struct kmem_plugin *plugin = &decoder->plugin;
	g_autoptr(GString) missing = g_string_new(NULL);
	unsigned int first = bindings->all->len;
	bool found;

	for (const struct kmem_tracepoint *point = plugin->tracepoints; point->name; point++) {
		g_autofree char *format = target->read_format(point->name, target->data);
		struct binding binding = { decoder, point, .type = bindings->all->len,
					   .blank = { sizeof(struct kmem_event), .node = -1 } };

		if (decoder->no_frees && (point->flags & KMEM_TRACEPOINT_FREES))
			continue;
		if (!format) {
			if (!(point->flags & KMEM_TRACEPOINT_OPTIONAL))
				g_string_append_printf(missing, "%s%s", missing->len ? ", " : "",
						       point->name);
			continue;
		}
		if (!bind_fields(&binding, format, error))
			return false;
		g_array_append_val(bindings->all, binding);
		if (!bindings_gfp_flag(bindings, "GFP_KERNEL"))
			learn_gfp_names(bindings, format);
	}
	found = bindings->all->len > first;
	if (!found && target->partial && decoder->by_default)
		return true;
	if (!found || (missing->len && !target->partial))
		return fail(
			error, "the decoder %s needs the tracepoint %s, which this %s lacks\n%s",
			plugin->name, missing->len ? missing->str : plugin->tracepoints->name,
			target->partial ? "file" : "kernel",
			target->partial ? "`perf evlist` shows what was recorded." :
					  "`kmem list decoders` shows what this kernel can serve.");
	if (missing->len) {
		g_string_append(missing, " was not recorded, so the figures lack those events");
		add_note(bindings, NOTE(NOTE_WARNING, warning, true, missing->str));
	}
	describe_domain(bindings, plugin, domain, first);
	return true;
}

static Bindings *bindings_empty(const struct binding_target *target)
{
	Bindings *bindings = g_new0(Bindings, 1);

	bindings->all = g_array_new(FALSE, FALSE, sizeof(struct binding));
	bindings->notes = g_ptr_array_new_with_free_func(g_free);
	bindings->page_size = target->page_size;
	return bindings;
}

Bindings *bindings_new(const Decoders *decoders, const struct binding_target *target,
		       GError **error)
{
	g_autoptr(Bindings) bindings = bindings_empty(target);
	unsigned int domain = 0;

	for (unsigned int i = 0; i < decoders->all->len; i++) {
		const struct decoder *decoder = decoders->all->pdata[i];

		if (decoder->enabled && !bind_decoder(bindings, decoder, domain++, target, error))
			return NULL;
	}
	if (!bindings->all->len) {
		fail(error,
		     "it has none of the slab tracepoints\n"
		     "Record with `perf kmem record`, or name what it has with -e or --plugin.");
		return NULL;
	}
	return g_steal_pointer(&bindings);
}

bool binding_probe(const struct decoder *decoder, const struct binding_target *target,
		   GError **error)
{
	g_autoptr(Bindings) bindings = bindings_empty(target);

	return bind_decoder(bindings, decoder, 0, target, error);
}

void bindings_free(Bindings *bindings)
{
	if (!bindings)
		return;
	g_array_unref(bindings->all);
	g_ptr_array_unref(bindings->notes);
	g_free(bindings);
}

void bindings_describe(const Bindings *bindings, struct sink *sink)
{
	for (unsigned int i = 0; i < bindings->notes->len; i++)
		sink_note(sink, bindings->notes->pdata[i]);
}

uint64_t bindings_gfp_flag(const Bindings *bindings, const char *name)
{
	for (unsigned int i = 0; i < bindings->notes->len; i++) {
		const struct note *note = bindings->notes->pdata[i];

		if (note->type == NOTE_GFP_FLAG && g_str_equal(note->gfp_flag.name, name))
			return note->gfp_flag.mask;
	}
	return 0;
}
