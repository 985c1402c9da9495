// Parses an XML document, and reads the text and the attributes of its tree.
#include <stddef.h>
#include <stdint.h>

#include <libxml/parser.h>
#include <libxml/tree.h>

static void ignore_error(void *context, const char *format, ...)
{
    (void)context;
    (void)format;
}

static xmlParserInputPtr refuse_entity(const char *url, const char *id, xmlParserCtxtPtr parser)
{
    (void)url;
    (void)id;
    (void)parser;
    return NULL;
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc;
    (void)argv;
    xmlInitParser();
    xmlSetGenericErrorFunc(NULL, ignore_error);
    xmlSetExternalEntityLoader(refuse_entity);
    return 0;
}

// The parser limits the depth to 256.
static void walk(xmlNode *node)
{
    for (; node; node = node->next) {
        if (node->type == XML_ELEMENT_NODE) {
            for (xmlAttr *attribute = node->properties; attribute; attribute = attribute->next)
                xmlFree(xmlNodeListGetString(node->doc, attribute->children, 0));
            walk(node->children);
        } else if (node->type != XML_ENTITY_REF_NODE) {
            xmlFree(xmlNodeGetContent(node));
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    xmlDoc *document = xmlReadMemory((const char *)data, (int)size, NULL, NULL,
                                     XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING);
    if (document) {
        walk(xmlDocGetRootElement(document));
        xmlFreeDoc(document);
    }
    xmlResetLastError();
    return 0;
}
